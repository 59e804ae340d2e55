// Doing work later, or only when it is needed.

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A function that runs `work` once the calls have paused. `.now()` does not wait, and `.cancel()` drops it. */
export function debounced(work, milliseconds) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const later = (...values) => {
    cancel();
    timer = setTimeout(work, milliseconds, ...values);
  };
  const now = () => {
    cancel();
    work();
  };
  return Object.assign(later, { cancel, now });
}

/** A function that runs `work` only with new arguments. Drawing again would lose the focus, or close an open menu. */
export function whenChanged(work) {
  let last = null;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key === last) return;
    last = key;
    work(...values);
  };
}

/** A function that starts a turn. It gives a function that says whether no later turn has started. */
export function turns() {
  let latest = 0;
  return () => {
    const turn = ++latest;
    return () => turn === latest;
  };
}
