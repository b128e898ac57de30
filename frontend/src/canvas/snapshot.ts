/** The drawn picture as a file that stands alone. */
import { grow, type Rect } from "../geometry";

const MARGIN = 16;
const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-opacity",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "opacity",
];
const PAGE_ONLY_ATTRIBUTE = /^(class|style|id|role|aria-.*)$/;
// Browsers give an empty image beyond these, instead of an error.
const PNG = { scale: 2, maxSide: 16_000, maxPixels: 64e6 };

function svgElement(tag: string, attributes: Record<string, string | number>): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** Paint goes into attributes, which editors and converters read more reliably than CSS. */
function paintedCopy(scene: Element): Element {
  for (const animation of document.getAnimations()) {
    if (animation.effect instanceof KeyframeEffect && scene.contains(animation.effect.target))
      animation.finish();
  }
  const copy = scene.cloneNode(true) as Element;
  const controls = copy.querySelectorAll(".control");
  const copies = copy.querySelectorAll("*");
  scene.querySelectorAll("*").forEach((original, index) => {
    const element = copies.item(index);
    for (const name of element.getAttributeNames()) {
      if (PAGE_ONLY_ATTRIBUTE.test(name)) element.removeAttribute(name);
    }
    if (original instanceof SVGTitleElement) return;
    const style = getComputedStyle(original);
    for (const property of PAINT) element.setAttribute(property, style.getPropertyValue(property));
  });
  for (const control of controls) control.remove();
  return copy;
}

export function pictureAsSvg(bounds: Rect): Blob {
  const scene = document.querySelector(".scene");
  if (!scene) throw new Error("There is no picture.");
  const { x, y, width, height } = grow(bounds, MARGIN);
  const svg = svgElement("svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` });
  const fill = getComputedStyle(document.body).backgroundColor;
  svg.append(svgElement("rect", { x, y, width, height, fill }), paintedCopy(scene));
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

export async function pictureAsPng(bounds: Rect): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(pictureAsSvg(bounds));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const { width, height } = grow(bounds, MARGIN);
  const scale = Math.min(
    PNG.scale,
    PNG.maxSide / Math.max(width, height),
    Math.sqrt(PNG.maxPixels / (width * height)),
  );
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/png" });
}
