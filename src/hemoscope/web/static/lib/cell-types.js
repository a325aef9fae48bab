// The server's table of cell types. The pages list no label themselves.

export const KIND_NAMES = { white: "White cell", red: "Red cell", platelet: "Platelet" };

export class CellTypes {
  /** Each row has a `kind`, `label`, `name`, `short` name and `key`. */
  constructor(rows) {
    this.rows = rows;
  }

  of(kind) {
    return this.rows.filter((type) => type.kind === kind);
  }

  /** The row of a cell, or of any `{kind, label}`. A parasite is named for that, whatever its red cell's shape. */
  find({ kind, label, infected }) {
    return this.rows.find((type) => type.kind === kind && type.label === (infected ? "infected" : label));
  }

  name(cell) {
    return this.find(cell)?.name ?? cell.label;
  }
}
