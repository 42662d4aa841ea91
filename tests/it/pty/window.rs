//! A terminal window to run the program in, type into and read from.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use vt100::{MouseProtocolMode, Parser, Screen};

use crate::support::{PROGRAM, Sandbox};

pub const ENTER: &str = "\r";
/// The unambiguous spelling: a bare escape byte would merge with the key after it.
pub const ESC: &str = "\x1b[27u";
pub const CTRL_C: &str = "\x03";
pub const CTRL_R: &str = "\x12";
pub const CTRL_S: &str = "\x13";
pub const CTRL_Z: &str = "\x1a";

const PATIENCE: Duration = Duration::from_secs(90);
const SIZE: PtySize = PtySize { rows: 36, cols: 140, pixel_width: 0, pixel_height: 0 };

#[derive(Default)]
struct Clipboard(String);

impl vt100::Callbacks for Clipboard {
    fn copy_to_clipboard(&mut self, _: &mut Screen, _: &[u8], encoded: &[u8]) {
        self.0 = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
    }
}

/// A terminal window with a program running in it.
pub struct Window {
    program: Running,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    emulator: Arc<Mutex<Parser<Clipboard>>>,
    reader: JoinHandle<()>,
    /// The length of each write of the program's, once it is on the screen.
    writes: mpsc::Receiver<usize>,
    is_closing: Arc<AtomicBool>,
    /// The line discipline before the program started: echo, line editing and signal keys.
    shell_mode: String,
}

pub struct Running(Box<dyn Child + Send + Sync>);

impl Running {
    pub fn exit_code(&mut self) -> Option<u32> {
        self.0.try_wait().unwrap().map(|status| status.exit_code())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.exit_code().is_none() {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

impl Window {
    /// Runs `cfndrift` with `arguments`, split as a shell would split them.
    pub fn open(sandbox: &Sandbox, arguments: &str) -> Self {
        let arguments = shlex::split(arguments).unwrap();
        Self::running(sandbox, PROGRAM, &arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn running(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Self {
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(sandbox.home());
        command.env_clear();
        for (name, value) in sandbox.variables() {
            command.env(name, value);
        }
        let pair = native_pty_system().openpty(SIZE).unwrap();
        let shell_mode = mode(&*pair.master);
        let program = Running(pair.slave.spawn_command(command).unwrap());

        let [rows, columns] = [SIZE.rows, SIZE.cols].map(|length| length.try_into().unwrap());
        let emulator = Arc::new(Mutex::new(Parser::new_with_callbacks(
            rows,
            columns,
            0,
            Clipboard::default(),
        )));
        let is_closing = Arc::new(AtomicBool::new(false));
        let (mut output, shared, closing) =
            (pair.master.try_clone_reader().unwrap(), emulator.clone(), is_closing.clone());
        let (written, writes) = mpsc::channel();
        let reader = std::thread::spawn(move || {
            let mut bytes = [0; 65_536];
            while !closing.load(Ordering::SeqCst)
                && let Ok(length @ 1..) = output.read(&mut bytes)
            {
                shared.lock().unwrap().process(&bytes[..length]);
                let _ = written.send(length);
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self {
            program,
            master: pair.master,
            keyboard,
            emulator,
            reader,
            writes,
            is_closing,
            shell_mode,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn process_id(&self) -> u32 {
        self.program.0.process_id().unwrap()
    }

    /// How much the program has written since this was last called.
    pub fn take_bytes_written(&self) -> usize {
        self.writes.try_iter().sum()
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let line = format!("kill -{name} {}", self.process_id());
        assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.emulator.lock().unwrap().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..SIZE }).unwrap();
        self
    }

    /// Closes the window under the program.
    pub fn close(mut self) -> Running {
        self.is_closing.store(true, Ordering::SeqCst);
        // The reader holds the terminal open until it has something to read.
        self.resize(100, 30);
        self.reader.join().unwrap();
        self.program
    }

    pub fn screen(&self) -> Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.screen().rows(0, u16::MAX).collect()
    }

    pub fn text(&self) -> String {
        self.lines().join("\n")
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let is_over = self.reader.is_finished() && self.program.exit_code().is_some();
            if condition(self) {
                return self;
            }
            assert!(
                !is_over && Instant::now() < deadline,
                "waited in vain for {what}:\n{}",
                self.text()
            );
            let _ = self.writes.recv_timeout(Duration::from_millis(10));
            self.take_bytes_written();
        }
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.shows_line(&[text])
    }

    /// Waits for one line that holds all of `parts`.
    #[track_caller]
    pub fn shows_line(&mut self, parts: &[&str]) -> &mut Self {
        let holds_all = |line: &String| parts.iter().all(|part| line.contains(part));
        self.until(&format!("{parts:?}"), |window| window.lines().iter().any(holds_all))
    }

    /// Presses Enter once the cursor is on the row that holds `name`.
    #[track_caller]
    pub fn opens(&mut self, name: &str) -> &mut Self {
        self.shows_line(&["▶", name]).press(ENTER)
    }

    #[track_caller]
    pub fn stops_showing(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} to go"), |window| !window.text().contains(text))
    }

    #[track_caller]
    pub fn has_copied(&mut self, text: &str) -> &mut Self {
        let what = format!("{text:?} on the clipboard");
        self.until(&what, |window| window.clipboard().contains(text))
    }

    pub fn clipboard(&self) -> String {
        self.emulator.lock().unwrap().callbacks().0.clone()
    }

    /// Whether typing is echoed and edited by lines, as it was before the program started.
    pub fn is_in_shell_mode(&self) -> bool {
        mode(&*self.master) == self.shell_mode
    }

    /// Waits until a shell could use the terminal again.
    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        self.until("the terminal to be restored", |window| {
            let screen = window.screen();
            let is_taken =
                screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste();
            !is_taken
                && screen.mouse_protocol_mode() == MouseProtocolMode::None
                && window.is_in_shell_mode()
        })
    }

    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        self.until("the program to end", |window| window.program.exit_code().is_some());
        assert_eq!(self.program.exit_code(), Some(code), "{}", self.text());
        self.is_restored()
    }
}

fn mode(master: &dyn MasterPty) -> String {
    format!("{:?}", master.get_termios().map(|termios| termios.local_flags))
}
