// Finds the name that a misspelt one was meant to be.

/**
 * The fewest letters to add, drop, change or swap.
 * @param {string} a
 * @param {string} b
 */
function editDistance(a, b) {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; ++i) {
    const [above, row] = [rows[i - 1], [i]];
    for (let j = 1; j <= b.length; ++j) {
      const isSwap = i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const changed = isSwap
        ? rows[i - 2][j - 2] + 1
        : above[j - 1] + Number(a[i - 1] !== b[j - 1]);
      row[j] = Math.min(changed, above[j] + 1, row[j - 1] + 1);
    }
    rows.push(row);
  }
  return rows[a.length][b.length];
}

/**
 * @param {string} name
 * @param {string[]} columns
 */
export function nearest(name, columns) {
  const most = Math.min(2, Math.floor(name.length / 3));
  return columns
    .filter((column) => Math.abs(column.length - name.length) <= most)
    .map((column) => ({ column, distance: editDistance(name.toLowerCase(), column.toLowerCase()) }))
    .filter(({ distance }) => distance <= most)
    .sort((a, b) => a.distance - b.distance)[0]?.column;
}
