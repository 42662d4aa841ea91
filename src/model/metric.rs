//! A count that a report makes and CloudWatch keeps.

/// Names and values that tell one series from the others of its metric.
pub type Dimensions = Vec<(&'static str, String)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datum {
    pub name: &'static str,
    pub dimensions: Dimensions,
    pub value: u32,
}
