//! The tables as the database has them, with a row for each result.

use repok_model::table::Table;

/// The long tables that the wide ones, the ranking and the charts are made from.
pub struct LongTables {
    pub generation: Table,
    pub sizes: Table,
    pub scores: Table,
    pub costs: Table,
    pub held_out: Table,
    pub cells: Table,
}
