fn parsed(text: &str) -> Option<u64> {
    text.parse::<ByteSize>().ok().map(|size| size.0)
}
