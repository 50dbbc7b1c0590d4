// Figures as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

export const whole = (number) => WHOLE.format(number);

export const count = (number) => (number < 10_000 ? whole(number) : SHORT.format(number));

export const rate = (number) => (number > 0 && number < 1 ? "<1" : count(number));

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

export const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function bytes(number) {
  const power = Math.max(0, Math.floor(Math.log2(number) / 10));
  const scaled = number / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${UNITS[power]}`;
}

export const millis = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : duration(ms / 1000));

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}

export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

export const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
