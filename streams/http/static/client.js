// The stream is read with fetch, because EventSource cannot send a token.

const SILENCE_MS = 10_000;
const RETRY_MS = 1000;

function headers() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export async function get(path, parameters) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { headers: headers() });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Follow the stream for ever, reconnecting whenever it ends or falls silent. */
export async function follow({ onOverview, onLost, askForToken }) {
  for (;;) {
    const abort = new AbortController();
    let watchdog;
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
    };
    try {
      heard();
      const response = await fetch("v1/stream", { headers: headers(), signal: abort.signal });
      if (response.status === 401 || response.status === 403) {
        const reason = sessionStorage.getItem("token") && (await response.json()).error;
        // fetch throws on a header that is not Latin-1, and the page would never ask again.
        sessionStorage.setItem("token", (await askForToken(reason)).replace(/[^ -~]/g, "?"));
        continue;
      }
      if (!response.ok) onLost((await response.json()).error);
      else await read(response.body, heard, onOverview).finally(() => onLost());
    } catch {
      onLost();
    }
    clearTimeout(watchdog);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function read(body, heard, onOverview) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    heard();
    const lines = (unfinished + part.value).split("\n");
    unfinished = lines.pop();
    const latest = lines.findLast((line) => line.startsWith("data: "));
    // Outside this function, so that a fault of a page is not taken for a lost connection.
    if (latest) queueMicrotask(() => onOverview(JSON.parse(latest.slice("data: ".length))));
  }
}
