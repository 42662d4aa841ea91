//! Editing a one-line text field.

use crossterm::event::{Event, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::to_input_request;

/// Applies an editing key to a field, and says whether its text changed.
pub fn edit(input: &mut Input, key: KeyEvent) -> bool {
    let request = to_input_request(&Event::Key(key));
    request.and_then(|request| input.handle(request)).is_some_and(|changed| changed.value)
}
