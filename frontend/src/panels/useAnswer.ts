import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf, requestJson } from "../api";
import { revision } from "../state/store";

export interface Answer<T> {
  value?: T;
  error?: string;
  /** `value` or `error` is still that of an earlier URL, or missing. */
  pending: boolean;
}

/** The server's answer for a URL, asked again whenever a run is logged again. null asks nothing. */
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
          if (!signal.aborted) setAnswer({ url, error: messageOf(error) });
        },
      );
    }, delayMs);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [url, revision.value]);
  return url === null ? { pending: false } : { ...answer, pending: answer.url !== url };
}
