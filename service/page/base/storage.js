// What the browser keeps for us. Where site data is blocked, nothing is kept and the page still works.

export function recall(name) {
  try {
    return sessionStorage.getItem(`wordpatch.${name}`) ?? localStorage.getItem(`wordpatch.${name}`) ?? "";
  } catch {
    return "";
  }
}

/** Until the tab is closed, or for ever. An empty value is forgotten. */
export function remember(name, value, { forever = false } = {}) {
  try {
    for (const store of [sessionStorage, localStorage]) store.removeItem(`wordpatch.${name}`);
    if (value) (forever ? localStorage : sessionStorage).setItem(`wordpatch.${name}`, value);
  } catch {
    // Blocked.
  }
}
