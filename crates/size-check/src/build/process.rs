//! Runs one command of a build, and sees that a signal ends all of it.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::system::interrupt;

/// After this long with no output, check whether the command has ended.
const PATIENCE: Duration = Duration::from_millis(100);

/// Passes each line of the command's stdout and stderr to `on_line`.
pub fn run(mut command: Command, on_line: &mut dyn FnMut(&str)) -> io::Result<ExitStatus> {
    let _held = interrupt::hold();
    if interrupt::pending().is_some() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    // On a terminal the build must stay in our process group, or it could not ask for a password.
    #[cfg(unix)]
    if std::fs::File::open("/dev/tty").is_err() {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (sender, lines) = mpsc::channel();
    forward(child.stdout.take(), sender.clone());
    forward(child.stderr.take(), sender);
    let mut has_ended = false;
    while interrupt::pending().is_none() {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => on_line(&line),
            // A daemon that the build started, such as a compiler cache, may keep the pipes open.
            Err(RecvTimeoutError::Timeout) if !has_ended => has_ended = child.try_wait()?.is_some(),
            Err(RecvTimeoutError::Disconnected) if child.try_wait()?.is_none() => {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(_) => return child.wait(),
        }
    }
    stop(&mut child)?;
    child.wait()
}

/// Passes the signal on, so that make can delete what it was writing, and then kills what is left.
#[cfg(unix)]
fn stop(child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
    let signal = interrupt::pending().and_then(Signal::from_named_raw).unwrap_or(Signal::TERM);
    let build = Pid::from_child(child);
    // On a terminal the build has no group of its own, so the signal goes to ours.
    (kill_process_group(build, signal).or_else(|_| kill_process_group(getpid(), signal)))
        .or_else(|_| kill_process(build, signal))
        .ok();
    for _ in 0..20 {
        if child.try_wait()?.is_some() {
            break;
        }
        std::thread::sleep(PATIENCE);
    }
    kill_process_group(build, Signal::KILL).ok();
    child.kill()
}

#[cfg(not(unix))]
fn stop(child: &mut Child) -> io::Result<()> {
    child.kill()
}

fn forward(stream: Option<impl Read + Send + 'static>, to: Sender<String>) {
    let Some(stream) = stream else { return };
    std::thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| to.send(String::from_utf8_lossy(&line).into_owned()))
    });
}
