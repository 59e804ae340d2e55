// Numbers, dates, names and commands as text.

export const digits = (number) => number.toLocaleString("en");
export const count = (number, one, many = `${one}s`) => `${digits(number)} ${number === 1 ? one : many}`;
export const patches = (number) => count(number, "patch", "patches");
export const percent = (share, places = 0) => `${(100 * share).toFixed(places)}%`;
export const oneLine = (text) => text.trim().replaceAll(/\s+/g, " ");
export const fileName = (path) => path.split("/").at(-1);
export const moment = (time, timeStyle = "short") =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });

/** A camera's time, as its clock showed it. It is read as UTC, where no hour is skipped. */
export const clockTime = (time) =>
  new Date(`${time.slice(0, 19)}Z`).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
    timeZone: "UTC",
  });

/** Seconds as a player shows them, with tenths: 0:04.7 or 1:02:03.0. */
export function timeInVideo(seconds) {
  const tenths = Math.round(10 * seconds);
  const [hours, rest] = [Math.floor(tenths / 36_000), new Date(100 * tenths).toISOString().slice(14, 21)];
  return hours ? `${hours}:${rest}` : rest.replace(/^0/, "");
}

export const timeSpan = ({ start, end }) => `${timeInVideo(start)}–${timeInVideo(end)}`;

/** A wordpatch command for the collection at `path`, ready to paste into a shell. A server may withhold the path. */
export function command(words, path) {
  if (!path) return `wordpatch ${words} -c DIR`;
  const windows = /^([a-z]:|\\)\\/i.test(path);
  const quoted = windows ? `"${path}"` : `'${path.replaceAll("'", "'\\''")}'`;
  return `wordpatch ${words} -c ${/^[\w./-]+$/.test(path) ? path : quoted}`;
}
