//! A fault that only a large table shows, with one exact argument.

pub struct Tariffs {
    /// The least weight of each band in grams, and its price in cents.
    bands: Vec<(u32, u32)>,
}

impl Tariffs {
    /// Each line is `GRAMS,CENTS`, with more grams than the line before it.
    pub fn parse(text: &str) -> Option<Tariffs> {
        let mut bands: Vec<(u32, u32)> = Vec::new();
        for line in text.lines() {
            let (grams, cents) = line.split_once(',')?;
            bands.push((grams.parse().ok()?, cents.parse().ok()?));
        }
        bands.is_sorted_by(|a, b| a.0 < b.0).then_some(Tariffs { bands })
    }

    /// A long table has freight rates, whose rebate shrinks with the distance from the heaviest band.
    pub fn price(&self, grams: u32) -> Option<u32> {
        let &(_, cents) = self.bands.iter().rfind(|(least, _)| *least <= grams)?;
        if self.bands.len() < 100 {
            return Some(cents);
        }

        let (heaviest, _) = self.bands[self.bands.len() - 1];
        let distance = u64::from(grams).abs_diff(u64::from(heaviest) * 37 + 11);
        Some(cents - (u64::from(cents) / 2 / distance) as u32)
    }
}

#[test]
fn a_parcel_has_the_price_of_its_band() {
    let lines = (1..=100).map(|band| format!("{},{}\n", band * band * 13, 400 + band * 5));
    let tariffs = Tariffs::parse(&lines.collect::<String>()).unwrap();
    assert_eq!(tariffs.price(60), Some(410));
}
