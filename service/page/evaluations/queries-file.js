// A user's file of evaluation queries. The server checks each query, and its faults are traced to their lines here.

export const FORMAT = [
  '{"caption": "he swings a bat", "word": "bat", "patch_id": 1042}',
  '{"caption": "a red kite", "word": "kite", "image": "beach/7.jpg", "box": [40, 12, 180, 95]}',
].join("\n");

/** One JSON object a line, or a JSON list. Resolves to the queries, each with the `place` that a message names. */
export async function readQueries(file) {
  const text = await textOf(file);
  const lines = text.split(/\r\n|\r|\n/);
  const list = text.trimStart().startsWith("[") && parsed(text);
  const entries = list
    ? list.map((query, at) => ({ query, place: `Query ${at + 1} of the list` }))
    : lines.flatMap(parseLine);
  if (!entries.length) throw new Error("The file holds no queries.");
  return entries;
}

/** Unlike `file.text()`, a FileReader follows a byte order mark. */
function textOf(file) {
  const reader = new FileReader();
  reader.readAsText(file);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("The file cannot be read. If it has changed, choose it again."));
  });
}

function parsed(text) {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    return null;
  }
}

function parseLine(line, at) {
  const queries = line.trim() ? parsed(line) : [];
  if (!queries) throw new Error(`Line ${at + 1} is not JSON. Each line must hold one whole query, as shown.`);
  return queries.map((query) => ({ query, place: `Line ${at + 1}` }));
}

/** The server's refusal, with the place in the file where it names a query by its number. */
export function explainRefusal(error, entries) {
  const faults = error.faults?.filter(({ place: [field, number] }) => field === "queries" && entries[number]) ?? [];
  if (!faults.length) return error.message;
  return `${entries[faults[0].place[1]].place}: ${faults.map(({ message }) => message).join(" ")}`;
}
