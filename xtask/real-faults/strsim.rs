/// The fixed release also computes in another order, which must not count as telling the two apart.
fn rounded_jaro(a: &str, b: &str) -> i64 {
    (jaro(a, b) * 1e9).round() as i64
}
