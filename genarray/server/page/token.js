// Keeps the token for this tab. Behind a proxy, servers differ only by their paths.
const KEY = `token ${location.pathname}`;

export const storedToken = () => sessionStorage.getItem(KEY);
export const storeToken = (token) => (token ? sessionStorage.setItem(KEY, token) : sessionStorage.removeItem(KEY));

// What the text may mean: mail and chat programs add quotes, and a link has the token inside.
// A header takes only ASCII, and so does the server.
export function tokensIn(text) {
  const ascii = text.replace(/^[^!-~]+|[^!-~]+$/g, "");
  const unquoted = ascii.replace(/^["'`]+|["'`]+$/g, "");
  const tokens = new Set([ascii, unquoted, /[?&]token=(\w+)/.exec(text)?.[1] ?? ""]);
  return [...tokens].filter((each) => /^[ -~]+$/.test(each));
}

// The server's link carries the token, which must not stay in the address or the history.
export function takeTokenFromAddress() {
  const address = new URL(location);
  const text = address.searchParams.get("token");
  if (text !== null) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  return text;
}
