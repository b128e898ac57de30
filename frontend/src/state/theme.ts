/** TensorBoard's dark mode is a class on its body; `prefers-color-scheme` does not follow its toggle. */
export function followParentTheme(): void {
  const { body } = window.parent.document;
  const follow = () =>
    document.documentElement.classList.toggle("dark", body.classList.contains("dark-mode"));
  new MutationObserver(follow).observe(body, { attributeFilter: ["class"] });
  follow();
}
