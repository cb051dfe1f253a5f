let timeZone = "UTC";

export function useTimeZone(name) {
  timeZone = name;
}

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** Only a session that has bought is at 100%. */
export const chance = (score) => (score < 1 ? percent(Math.min(score, 0.99), score < 0.0995 ? 1 : 0) : "100%");

/** In the shop's zone, as 2014-04-01 03:02:21. */
export const shopTime = (time) => new Date(time).toLocaleString("sv-SE", { timeZone });
export const timeOfDay = (time) => shopTime(time).slice(11);

export function ago(time, clock) {
  const minutes = Math.floor((new Date(clock ?? time) - new Date(time)) / 60_000);
  if (minutes < 1) return "just now";
  return minutes < 120 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}
