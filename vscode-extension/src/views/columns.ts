// Lines up the hints of one type in a column, so that their bars can be compared.

const GAP = 2;
/** A longer line keeps its hint to itself, or it would push the whole column off the screen. */
const WIDEST_ALIGNED = 88;

export interface Placed {
  line: number;
  text: string;
  label: string;
  /** Hints of one group share a column. */
  group: string | undefined;
}

/** The space to leave before each hint, in characters. */
export function gaps(hints: Placed[], tabSize: number): number[] {
  const perLine = new Map<number, number>();
  for (const { line } of hints) perLine.set(line, (perLine.get(line) ?? 0) + 1);

  const columns = new Map<string | undefined, number>();
  const measured = hints.map(({ line, text, label, group }) => {
    // The percent signs line up, and with them the bars.
    const end = width(text, tabSize) + label.indexOf("%");
    const aligned = group !== undefined && perLine.get(line) === 1 && end <= WIDEST_ALIGNED;
    if (aligned) columns.set(group, Math.max(columns.get(group) ?? 0, end));
    return { group, end, aligned };
  });
  return measured.map(({ group, end, aligned }) => GAP + (aligned ? (columns.get(group) ?? end) - end : 0));
}

function width(text: string, tabSize: number): number {
  let column = 0;
  for (const character of text) column += character === "\t" ? tabSize - (column % tabSize) : 1;
  return column;
}
