import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf, Outdated, requestJson } from "../api";
import { redraw } from "../state/drawing";
import { recoveries } from "../state/store";

export interface Answer<T> {
  value?: T;
  error?: string;
  /** `value` or `error` is still that of an earlier URL, or missing. */
  pending: boolean;
}

/** The server's answer for a URL, asked again when a server that was away is back. null asks nothing. */
export function useAnswer<T>(url: string | null, delayMs = 0): Answer<T> {
  const [answer, setAnswer] = useState<{ url?: string; value?: T; error?: string }>({});
  useLayoutEffect(() => {
    if (url === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    const timer = setTimeout(() => {
      requestJson<T>(url, { signal }).then(
        (value) => setAnswer({ url, value }),
        (error: unknown) => {
          if (signal.aborted) return;
          setAnswer({ url, error: messageOf(error) });
          if (error instanceof Outdated) redraw();
        },
      );
    }, delayMs);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [url, recoveries.value]);
  return url === null ? { pending: false } : { ...answer, pending: answer.url !== url };
}
