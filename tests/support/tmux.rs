//! A real terminal for tests: a tmux server of their own, which ends with them.

use std::time::{Duration, Instant};

use super::{FIELDHEAT, Sandbox};

const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Terminal<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> Terminal<'a> {
    /// Runs fieldheat in 100 by 50. Afterwards the screen shows "exited STATUS" and the terminal's modes.
    pub(crate) fn start(sandbox: &'a Sandbox, arguments: &[&str]) -> Terminal<'a> {
        let terminal = Terminal { sandbox };
        let script = r#""$@"; status=$?; stty -a | grep -oE -- '-?icanon'; echo "exited $status"; exec sleep 600"#;
        let session = [
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "50",
            "sh",
            "-c",
            script,
            "sh",
            FIELDHEAT,
        ];
        terminal.tmux(&[&session, arguments].concat());
        terminal
    }

    #[track_caller]
    pub(crate) fn tmux(&self, arguments: &[&str]) -> String {
        let own_server = ["-u", "-f", "/dev/null", "-S", "tmux.socket"];
        self.sandbox
            .tool("tmux", &[&own_server, arguments].concat())
            .stdout
    }

    pub(crate) fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub(crate) fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Returns the first screen that is as `wanted`.
    #[track_caller]
    pub(crate) fn wait_until(&self, wanted: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.screen();
            if wanted(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "the screen stayed:\n{screen}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    /// Waits for fieldheat to succeed, and to leave the terminal as it found it.
    #[track_caller]
    pub(crate) fn wait_for_clean_exit(&self) -> String {
        let screen = self.wait_for("exited ");
        assert!(
            screen.contains("icanon\nexited 0") && !screen.contains("-icanon"),
            "{screen}"
        );
        assert_eq!(
            self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]),
            "0 1\n"
        );
        screen
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self
            .sandbox
            .command("tmux")
            .args(["-S", "tmux.socket", "kill-server"])
            .output();
    }
}
