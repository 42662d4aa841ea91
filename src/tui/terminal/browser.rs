//! Opens a link where the user can see it.

/// Gives the link back if there is no browser for it. Blocks until one has started.
pub fn open(link: String) -> Result<(), String> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    // Over SSH a browser would open on the far machine, unless an editor has set up a way back.
    let is_remote = is_set("SSH_CONNECTION") && !is_set("BROWSER");
    if is_remote || open::that_detached(&link).is_err() { Err(link) } else { Ok(()) }
}
