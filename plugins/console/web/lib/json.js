// JSON whose numbers keep every digit.

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Whole numbers that a float might round come back as strings.
 * @param {string} text @returns {unknown}
 */
export function parseExact(text) {
  return JSON.parse(text.replace(stringOrNumber, (found) => (/^-?\d{16,}$/.test(found) ? `"${found}"` : found)));
}

/** @typedef {{ text: string, kind: "key" | "string" | "literal" | "syntax" }} Piece */

// Without it, a payload of brackets would grow with the square of its size.
const maxIndent = 16;

/**
 * Lays JSON out over lines, and leaves each value as it is spelt.
 * @param {string} text @returns {Piece[] | null} Null unless it is an object or an array.
 */
export function indent(text) {
  try {
    if (!(JSON.parse(text) instanceof Object)) return null;
  } catch {
    return null;
  }
  const tokens = text.match(token) ?? [];
  let depth = 0;
  const newLine = () => "\n" + "  ".repeat(Math.min(depth, maxIndent));
  const opens = (/** @type {number} */ i) => tokens[i] === "{" || tokens[i] === "[";
  const closes = (/** @type {number} */ i) => tokens[i] === "}" || tokens[i] === "]";
  return tokens.map((text, i) => {
    depth += opens(i) ? 1 : closes(i) ? -1 : 0;
    if (opens(i) || text === ",") return { text: closes(i + 1) ? text : text + newLine(), kind: "syntax" };
    if (closes(i)) return { text: opens(i - 1) ? text : newLine() + text, kind: "syntax" };
    if (text === ":") return { text: ": ", kind: "syntax" };
    return { text, kind: text[0] !== '"' ? "literal" : tokens[i + 1] === ":" ? "key" : "string" };
  });
}
