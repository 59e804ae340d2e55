// Boxes as [x1, y1, x2, y2], in the pixels of a photo whose `size` is [width, height].

export const clamped = (value, least, most) => Math.min(Math.max(value, least), most);
export const ordered = ([x1, y1, x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
export const hasArea = ([x1, y1, x2, y2]) => x1 < x2 && y1 < y2;
export const area = ([x1, y1, x2, y2]) => Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);
export const holds = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;
export const sameBox = (one, other) => `${one}` === `${other}`;

/** Intersection over union. */
export function overlap(one, other) {
  const shared = area(one.map((edge, at) => (at < 2 ? Math.max : Math.min)(edge, other[at])));
  return shared / (area(one) + area(other) - shared);
}

/** The box with some of its `edges`, given by position, moved by [x, y]. It stays in the photo. */
export function shifted(box, edges, by, size) {
  const step = edges.length < 4 ? by : by.map((way, axis) => clamped(way, -box[axis], size[axis] - box[axis + 2]));
  const moved = box.map((edge, at) => clamped(edge + (edges.includes(at) ? step[at % 2] : 0), 0, size[at % 2]));
  return ordered(moved.map((edge) => Math.round(10 * edge) / 10));
}

/** A square around a box, with a margin, as [left, top, side]. It stays in the photo where it can. */
export function squareAround([x1, y1, x2, y2], [width, height]) {
  const side = Math.min(1.3 * Math.max(x2 - x1, y2 - y1, 32), Math.max(width, height));
  const start = (middle, whole) => (side > whole ? (whole - side) / 2 : clamped(middle - side / 2, 0, whole - side));
  return [start((x1 + x2) / 2, width), start((y1 + y2) / 2, height), side];
}
