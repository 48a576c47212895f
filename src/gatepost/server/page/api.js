// Talks to the server. The cookie alone opens no route: each request adds a key that only this origin holds.

const KEY = "gatepost-page-key";

if (location.hash.startsWith("#key=")) {
  localStorage.setItem(KEY, location.hash.slice("#key=".length));
  history.replaceState(null, "", "/");
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`, {});
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

async function request(url, options) {
  const headers = { "Content-Type": "application/json", "X-Gatepost-Page": localStorage.getItem(KEY) ?? "" };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Start it again with `gatepost serve`.");
  });
  if (response.status === 401) throw new Error("You are signed out. Open the link from `gatepost serve --link`.");
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}
