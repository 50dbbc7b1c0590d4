// Talks to the router. The token lasts as long as the tab, and no other origin can read it.

const PATIENCE_MS = 15_000;

export class Refusal extends Error {
  /** The status is 0 if nothing answered. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get endsSession() {
    return this.status === 401 || this.status === 403;
  }
}

async function exchange(path, content) {
  try {
    const response = await fetch(path, {
      method: content ? "POST" : "GET",
      headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" },
      body: JSON.stringify(content),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return { status: response.status, body: await response.json() };
  } catch {
    throw new Refusal(0, "the router does not answer");
  }
}

async function ask(path, content) {
  const { status, body } = await exchange(path, content);
  if (body.error) throw new Refusal(status, body.error);
  return body;
}

export const hasSession = () => sessionStorage.getItem("token") !== null;

export async function logIn(user, password) {
  sessionStorage.setItem("token", (await ask("api/login", { user, password })).token);
}

/** The page forgets its token even if the router cannot be told. */
export function logOut() {
  ask("api/logout", {}).catch(() => {});
  sessionStorage.removeItem("token");
}

export const health = () => ask("health");
export const overview = () => ask("api/overview");
export const locate = (keyspace, key) => ask("api/locate", { keyspace, key });
