// What the browser keeps for us. Where site data is blocked, nothing is kept and the page still works.

export function recall(name) {
  try {
    return sessionStorage.getItem(`wordpatch.${name}`) ?? localStorage.getItem(`wordpatch.${name}`) ?? "";
  } catch {
    return "";
  }
}

/** For ever, or for this tab, which leaves the device's value alone. An empty value is forgotten in both.
 * Returns false if the browser refused. */
export function remember(name, value, { forever = false } = {}) {
  try {
    sessionStorage.removeItem(`wordpatch.${name}`);
    if (!value) localStorage.removeItem(`wordpatch.${name}`);
    else (forever ? localStorage : sessionStorage).setItem(`wordpatch.${name}`, value);
    return true;
  } catch {
    return false;
  }
}
