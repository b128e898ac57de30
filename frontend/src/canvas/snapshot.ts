/** The drawn picture as a file, in the theme that the page has. */
import { pngScale, svgFile, type SvgFile } from "../files/svg";
import type { Shown } from "../state/store";
import { filePalette } from "./palette";

function fileOf({ picture, settings }: Shown): SvgFile {
  const theme = document.documentElement.classList.contains("dark") ? "dark" : "light";
  return svgFile(
    picture,
    { ...settings, wrap: false, title: null, totals: "", notes: true },
    filePalette(theme),
  );
}

const asBlob = ({ svg }: SvgFile) => new Blob([svg], { type: "image/svg+xml" });

export function pictureAsSvg(shown: Shown): Blob {
  return asBlob(fileOf(shown));
}

export async function pictureAsPng(shown: Shown): Promise<Blob> {
  const file = fileOf(shown);
  const image = new Image();
  image.src = URL.createObjectURL(asBlob(file));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const scale = pngScale(file);
  const canvas = new OffscreenCanvas(Math.ceil(file.width * scale), Math.ceil(file.height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/png" });
}
