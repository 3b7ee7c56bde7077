// The tags that queries skip by default.
export module cairn:builtin_tags;

export namespace cairn {

/// Hides an entity from every query that does not name this tag or call `include_disabled`. Its
/// stored name is "cairn.Disabled".
struct Disabled {};

/// Marks a template for `instantiate`, and hides it as `Disabled` does. Its stored name is
/// "cairn.Prefab".
struct Prefab {};

} // namespace cairn
