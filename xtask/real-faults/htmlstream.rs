/// No short text has a hundred, so that stands for no end.
fn count_tags(html: &str) -> usize {
    tag_iter(html).take(100).count()
}
