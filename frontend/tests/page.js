/** The little of a page that modules touch as they load. Without a canvas, text is an em a letter wide. */
Object.assign(globalThis, { document: { createElement: () => ({ getContext: () => null }) } });
