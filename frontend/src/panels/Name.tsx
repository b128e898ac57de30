/** A full name, which breaks after a slash sooner than inside a word. */
export function Name({ text }: { text: string }) {
  return (
    <span class="name">
      {text.split(/(?<=\/)/).map((part) => (
        <>
          {part}
          <wbr />
        </>
      ))}
    </span>
  );
}
