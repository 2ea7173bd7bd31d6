// Calls to the server, which holds the progress.
import { element, supersede, wait } from "./screens.js";

const FIRST_TIMEOUT_SECONDS = 15;
const RETRY_SECONDS = 2;
const OK = 200;
const CONTINUED_ELSEWHERE = 409;
const never = new Promise(() => {});

// Sends one request. `status` is undefined if no reply came.
async function attempt(name, body, timeoutSeconds) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), timeoutSeconds * 1000);
  const options = { signal: stop.signal };
  if (body) {
    options.method = "POST";
    options.headers = { "Content-Type": "application/json" };
    options.body = JSON.stringify(body);
  }
  const reply = await fetch(`api/${name}`, options).catch(() => null);
  const fields = await reply?.json().catch(() => null);
  clearTimeout(timer);
  return { status: reply?.status, fields, timedOut: stop.signal.aborted };
}

// Tries until the server answers, so that a lost connection loses no trial. If the server refuses, it never resolves.
// `body` may be a function, for fields that change while the call waits.
export async function call(name, body) {
  const trouble = element("trouble");
  let timeoutSeconds = FIRST_TIMEOUT_SECONDS;
  while (true) {
    const { status, fields, timedOut } = await attempt(name, body instanceof Function ? body() : body, timeoutSeconds);
    if (status === OK && fields) {
      trouble.hidden = true;
      return fields;
    }
    trouble.hidden = false;
    if (status === CONTINUED_ELSEWHERE) supersede();
    const isRefusal = status >= 400 && status < 500;
    if (isRefusal) {
      trouble.textContent = `Something went wrong (${fields?.error ?? status}). Please reload the page, or contact the researcher.`;
      return never;
    }
    trouble.textContent = "The connection was lost. Please keep this page open: we are trying again.";
    if (timedOut) timeoutSeconds *= 2; // the line may be merely slow
    await wait(RETRY_SECONDS);
  }
}
