//! What only later versions of Landlock bound: truncation, devices and signals. Every sandbox must give
//! the same answers.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::tcgetwinsize;

use super::{in_each_sandbox, sh};
use crate::support::*;

const PRELUDE: &str = "
import ctypes, fcntl, os, signal, socket, struct, subprocess, termios, threading
libc = ctypes.CDLL(None, use_errno=True)
def checked(returned):
    if returned < 0:
        raise OSError(ctypes.get_errno(), 'failed')
";

fn python(home: &Home, code: &str) -> String {
    require_program("python3");
    home.write("agents/precog/work/try.py", format!("{PRELUDE}{code}"));
    sh(home, "python3 work/try.py")
}

/// Each line of Python must fail with an error of the system's.
#[track_caller]
fn all_are_refused(home: &Home, attempts: &[impl AsRef<str>]) {
    let mut code = String::new();
    for attempt in attempts {
        let attempt = attempt.as_ref();
        code +=
            &format!("try:\n    {attempt}\n    print({attempt:?})\nexcept OSError:\n    pass\n");
    }
    assert_eq!(python(home, &(code + "print('refused')")), "refused\n");
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_file_that_may_not_be_written_cannot_be_emptied() {
    in_each_sandbox("", |home| {
        sh(home, "ln -s ../SOUL.md work/link");
        let mut attempts = Vec::new();
        for path in ["SOUL.md", "work/link", "../cabal/MEMORY.md"] {
            attempts.extend([
                format!("os.truncate('{path}', 0)"),
                format!("os.open('{path}', os.O_RDONLY | os.O_TRUNC)"),
                format!("os.open('{path}', 3 | os.O_TRUNC)"),
                format!("os.open('{path}', os.O_WRONLY | os.O_TRUNC)"),
                format!("os.ftruncate(os.open('{path}', 3), 0)"),
                format!("os.truncate('/proc/self/fd/%d' % os.open('{path}', os.O_PATH), 0)"),
                // This is `openat2`.
                format!(
                    "checked(libc.syscall(437, -100, b'{path}', struct.pack('QQQ', os.O_TRUNC, 0, 0), \
                     ctypes.c_size_t(24)))"
                ),
            ]);
            if cfg!(target_arch = "x86_64") {
                // This is the old `open`.
                attempts.push(format!("checked(libc.syscall(2, b'{path}', os.O_TRUNC))"));
            }
        }
        all_are_refused(home, &attempts);
        assert_eq!(home.read("agents/precog/SOUL.md"), "SOUL-OF-precog\n");
        assert_eq!(home.read("agents/cabal/MEMORY.md"), "MEMORY-OF-cabal\n");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_commands_own_files_can_be_written_over_cut_and_moved() {
    in_each_sandbox("", |home| {
        let code = "
os.makedirs('work/a/b')
for text in ['a longer text', 'abcdef']:
    with open('work/file', 'w') as file:
        file.write(text)
os.truncate('work/file', 4)
os.ftruncate(os.open('work/file', os.O_RDWR), 3)
os.rename('work/file', 'work/a/b/file')
os.link('work/a/b/file', 'work/a/link')
print(open('work/a/link').read())
";
        assert_eq!(python(home, code), "abc\n");
        let archive = "cd work && tar -cf t.tar a && mkdir c && tar --no-same-owner -xf t.tar -C c && \
                       cp -r c d && truncate -s 2 d/a/link && cat d/a/link";
        assert_eq!(sh(home, archive), "ab");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_terminal_of_the_owners_cannot_be_changed() {
    in_each_sandbox("", |home| {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        unlockpt(&terminal).unwrap();
        let path = ptsname(&terminal, Vec::new()).unwrap();
        // Landlock lets anything be opened for neither reading nor writing.
        let resize = format!(
            "fcntl.ioctl(os.open({path:?}, 3 | os.O_NOCTTY), termios.TIOCSWINSZ, struct.pack('4H', 7, 7, 0, 0))"
        );
        all_are_refused(home, &[resize]);
        assert_eq!(tcgetwinsize(&terminal).unwrap().ws_row, 0);
    });
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn no_signal_reaches_a_process_outside_the_command() {
    in_each_sandbox("", |home| {
        let mut sleep = Command::new("sleep");
        let mut bystander = Running(sleep.arg("600").process_group(0).spawn().unwrap());
        let id = bystander.0.id();
        // The details say that the signal was queued, as the kernel demands of a stranger's.
        let details = "struct.pack('3i116x', 9, 0, -1)";
        let call = |number, rest: &str| format!("checked(libc.syscall({number}, {id}, {rest}))");
        all_are_refused(
            home,
            &[
                format!("os.kill({id}, 9)"),
                format!("os.killpg({id}, 9)"),
                format!("signal.pidfd_send_signal(os.pidfd_open({id}), 9)"),
                format!("signal.pidfd_send_signal(os.open('/proc/{id}', os.O_RDONLY), 9)"),
                call(libc::SYS_tkill, "9"),
                call(libc::SYS_tgkill, &format!("{id}, 9")),
                call(libc::SYS_rt_sigqueueinfo, &format!("9, {details}")),
                call(libc::SYS_rt_tgsigqueueinfo, &format!("{id}, 9, {details}")),
                format!("checked(libc.tgkill(os.getpid(), {id}, 9))"),
            ],
        );
        // Some sandboxes accept these calls, and then deliver nothing.
        let through_a_socket = format!(
            "
owners = [
    lambda end: fcntl.fcntl(end, fcntl.F_SETOWN, {id}),
    lambda end: fcntl.fcntl(end, 15, struct.pack('2i', 1, {id})),
    lambda end: fcntl.ioctl(end, 0x8901, struct.pack('i', {id})),
    lambda end: fcntl.ioctl(end, 0x8902, struct.pack('i', {id})),
]
triggers = [
    lambda end: fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC),
    lambda end: fcntl.ioctl(end, termios.FIOASYNC, struct.pack('i', 1)),
]
for set_owner in owners:
    for trigger in triggers:
        near, far = socket.socketpair()
        try:
            set_owner(near)
            trigger(near)
            far.send(b'x')
        except OSError:
            pass
print('tried')
"
        );
        assert_eq!(python(home, &through_a_socket), "tried\n");
        // A process dies of the first fatal signal that it is sent.
        bystander.signal(rustix::process::Signal::TERM);
        let status = bystander.0.wait().unwrap();
        assert_eq!(status.to_string(), "signal: 15 (SIGTERM)");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_command_cannot_signal_its_supervisor_or_join_its_group() {
    in_each_sandbox("", |home| {
        // Under bubblewrap the supervisor has no id that a command could name.
        if home.read("orchestrator.toml").contains("bubblewrap") {
            return;
        }
        let join = "python3 -c \"import os; os.setpgid(0, $PPID)\" 2>/dev/null";
        let tries = format!("kill -9 $PPID 2>/dev/null || kill -9 -$PPID 2>/dev/null || {join}");
        assert_eq!(sh(home, &format!("{tries} || echo refused")), "refused\n");
    });
}

#[test]
#[ignore = "needs Landlock, bwrap and python3; .ci/install installs the programs"]
fn a_command_signals_its_own_processes() {
    in_each_sandbox("", |home| {
        let script = "exec 2>/dev/null; sleep 600 & a=$!; sleep 600 & b=$!; kill -0 $a && kill -9 $a $b; \
                      wait $a; echo $?; wait $b; echo $?; kill -0 $a || echo gone; \
                      timeout 0.01 sleep 600; echo $?; trap 'echo caught' USR1; kill -USR1 $$";
        assert_eq!(sh(home, script), "137\n137\ngone\n124\ncaught\n");
        let code = "
child = subprocess.Popen(['sleep', '600'])
child.terminate()
print(child.wait())

group = subprocess.Popen('sleep 600 & echo; wait', shell=True, start_new_session=True, stdout=subprocess.PIPE)
group.stdout.readline()
os.killpg(group.pid, signal.SIGKILL)
print(group.stdout.read(), group.wait())

orphan = subprocess.Popen('setsid sleep 600 & echo $!', shell=True, stdout=subprocess.PIPE)
orphan.wait()
os.kill(int(orphan.stdout.readline()), signal.SIGKILL)
print(orphan.stdout.read())

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
thread = threading.Thread(target=lambda: print(signal.sigwait([signal.SIGUSR1]).name))
thread.start()
signal.pthread_kill(thread.ident, signal.SIGUSR1)
thread.join()
";
        assert_eq!(python(home, code), "-15\nb'' -9\nb''\nSIGUSR1\n");
    });
}
