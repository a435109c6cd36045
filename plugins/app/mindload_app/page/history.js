// The gauge's latest windows. Each has a time in seconds, a load from 0 to 1 or null, and its quality.

const REMEMBERED = 3600;
export const MEAN_SECONDS = 10;
export const points = [];

/** Add windows, each with the mean load of the last MEAN_SECONDS. An abstention has none. */
export function add(fresh) {
  for (const point of fresh) {
    points.push(point);
    const recent = points.slice(-4 * MEAN_SECONDS).filter(({ time, load }) => load !== null && time > point.time - MEAN_SECONDS);
    point.mean = point.load === null ? null : recent.reduce((sum, { load }) => sum + load, 0) / recent.length;
  }
  points.splice(0, points.length - REMEMBERED);
}

export function replace(all) {
  points.length = 0;
  add(all);
}

/** Each reason for abstaining with its count, the commonest first. */
export function reasonsIn(some) {
  const counts = new Map();
  for (const { load, quality } of some) {
    if (load === null) counts.set(quality, (counts.get(quality) ?? 0) + 1);
  }
  return [...counts].sort((one, other) => other[1] - one[1]);
}
