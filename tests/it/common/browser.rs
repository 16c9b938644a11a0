//! Drives Chromium as a user would, with real clicks and keys, over the DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::processes::wait_until;
use super::{Scratch, words};

pub struct Browser {
    child: Child,
    commands: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
}

impl Browser {
    pub fn new(scratch: &Scratch, [width, height]: [u32; 2]) -> Self {
        // Chromium takes the protocol on descriptors 3 and 4.
        let mut command = scratch.program("sh");
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]);
        command.args(words("--headless --disable-gpu --disable-quic --no-first-run --disable-sync"));
        command.args(words("--disable-background-networking --disable-component-update --remote-debugging-pipe"));
        // As root, it does not start otherwise.
        command.arg("--user-data-dir=profile").args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (commands, replies) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut browser = Self { child, commands, replies, session: None, sent: 0 };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({ "id": self.sent, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.commands, "{message}\0").unwrap();
        loop {
            let mut reply = Vec::new();
            self.replies.read_until(0, &mut reply).unwrap();
            assert_eq!(reply.pop(), Some(0), "this test needs chromium: run scripts/test");
            let mut reply: Value = serde_json::from_slice(&reply).unwrap();
            if reply["id"] == self.sent {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }

    /// As a new page, even if only the part after `#` differs.
    pub fn open(&mut self, address: &str) {
        for (address, is_there) in
            [("about:blank", "location.href == 'about:blank'"), (address, "!!document.querySelector('h1')")]
        {
            self.call("Page.navigate", json!({ "url": address }));
            wait_until("the page is shown", || self.ask(is_there) == true);
        }
    }

    /// The value of a JavaScript expression, once the page has handled all events so far.
    pub fn ask(&mut self, expression: &str) -> Value {
        let expression = format!("new Promise(done => setTimeout(done)).then(() => {expression})");
        let params = json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    /// Of the elements that `selector` matches and that are not folded away.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.ask(&format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)")))
            .unwrap()
    }

    /// On the first element that `selector` matches and that has `text`.
    pub fn click(&mut self, selector: &str, text: &str) {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let place = self.ask(&format!(
            "{{ const it = {all}.find(it => it.textContent.includes({})); it.scrollIntoView({{ block: 'center' }});
            const box = it.getClientRects()[0]; return [box.x + 3, box.y + 3]; }}",
            json!(text)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
            // What the press starts must have happened before the release, as with a real hand.
            self.ask("0");
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// `Tab`, `Shift+Tab`, `Enter` or `Paste`.
    pub fn press(&mut self, name: &str) {
        let mut event = match name {
            "Tab" => json!({ "key": "Tab", "windowsVirtualKeyCode": 9 }),
            "Shift+Tab" => json!({ "key": "Tab", "windowsVirtualKeyCode": 9, "modifiers": 8 }),
            "Enter" => json!({ "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r" }),
            "Paste" => json!({ "key": "v", "windowsVirtualKeyCode": 86, "modifiers": 2 }),
            _ => panic!("no such key: {name}"),
        };
        for kind in ["keyDown", "keyUp"] {
            event["type"] = kind.into();
            self.call("Input.dispatchKeyEvent", event.clone());
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It must end before its profile is removed.
        let _ = write!(self.commands, "{}\0", json!({ "id": 0, "method": "Browser.close" }));
        let _ = self.child.wait();
    }
}
