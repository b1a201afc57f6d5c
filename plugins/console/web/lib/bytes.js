// Bytes as text or as hex.

/** @param {string} base64 @param {number} limit The most bytes to decode. */
export function fromBase64(base64, limit = Infinity) {
  const decoded = atob(base64.slice(0, Math.ceil(limit / 3) * 4)).slice(0, limit);
  return new Uint8Array(decoded.length).map((_, i) => decoded.charCodeAt(i));
}

/**
 * @param {Uint8Array} bytes
 * @param {boolean} cut Whether they may end within a character.
 * @returns {string | null} Null unless they are UTF-8 with no control characters but those of layout and colour.
 */
export function asText(bytes, cut = false) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cut });
    return /[\0-\x08\x0e-\x1a\x1c-\x1f]/.test(text) ? null : text;
  } catch {
    return null;
  }
}

/** @param {Uint8Array} bytes */
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");

/** @param {Uint8Array} bytes @param {number} width Bytes to a line. */
export function hexDump(bytes, width) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += width) {
    const line = bytes.subarray(at, at + width);
    const letters = String.fromCharCode(...line.map((byte) => (byte >= 0x20 && byte < 0x7f ? byte : 0x2e)));
    lines.push(`${at.toString(16).padStart(4, "0")}  ${hex(line).padEnd(3 * width - 1)}  ${letters}`);
  }
  return lines.join("\n");
}
