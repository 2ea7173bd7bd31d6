// Calls to the server.

const MAX_FILE_BYTES = 4 * 2 ** 20;
let token = "";

/** A call that failed. `code` is the server's, such as "INVALID_ARGUMENT". */
export class CallError extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** Send this token with every later call. */
export function setToken(newToken) {
  token = newToken;
}

export function hasToken() {
  return token !== "";
}

/** POST `body` as JSON, or without one GET, and give the parsed reply. `signal` can abort the call. */
export async function call(path, body, signal) {
  const reply = await send(path, body, signal);
  return reply.json();
}

/**
 * POST `body`, and yield each server-sent event as {name, content}. The browser's EventSource cannot send a body.
 * The caller must leave at the last event that it expects, since the end of the stream counts as a failure.
 */
export async function* events(path, body, signal) {
  const reply = await send(path, body, signal);
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const chunk = await reader.read().catch(() => ({ done: true }));
    if (chunk.done) throw unreachable();
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (.*)\ndata: (.*)$/);
      const content = JSON.parse(data);
      if (name === "error") throw new CallError(content.error, content.code);
      yield { name, content };
    }
  }
}

/** A file's bytes in base64, as a request holds a picture. It is refused in the server's form, field first. */
export async function pictureOf(file) {
  if (file.size === 0) throw badPicture("is empty");
  if (file.size > MAX_FILE_BYTES) throw badPicture("is larger than 4 MiB; save it smaller, or as a PNG");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(badPicture("cannot be read"));
    reader.readAsDataURL(file);
  });
}

export function badPicture(cause) {
  return new CallError(`picture: ${cause}`, "INVALID_ARGUMENT");
}

async function send(path, body, signal) {
  const options = { signal, headers: {} };
  if (token) options.headers.Authorization = `Bearer ${token}`;
  if (body) {
    options.method = "POST";
    options.body = JSON.stringify(body);
  }

  let reply;
  try {
    reply = await fetch(path, options);
  } catch {
    throw unreachable();
  }
  if (reply.ok) return reply;

  // A proxy's refusal is not JSON.
  const refusal = await reply.json().catch(() => ({ error: `the server answered with status ${reply.status}` }));
  throw new CallError(refusal.error, refusal.code);
}

function unreachable() {
  return new CallError("the server cannot be reached; check that it is still running", "UNAVAILABLE");
}
