// A user's file of evaluation queries. The server checks each query.

/** One JSON object a line, or a JSON list. */
export function parseQueries(text) {
  const queries = parsed(text) ?? text.split(/\r\n|\r|\n/).flatMap(parseLine);
  if (!queries.length) throw new Error("The file holds no queries.");
  return queries;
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
  if (!queries) throw new Error(`Line ${at + 1} is not JSON. Save the file as UTF-8, with one query a line.`);
  return queries;
}
