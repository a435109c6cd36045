// Numbers as the page writes them.

export const percent = (share) => `${Math.round(100 * share)}%`;

export function minutesAndSeconds(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}
