//! Settings that change while the host runs.

use std::time::Duration;

use mbongo_worker::{
    actors::Settings,
    chain::Key,
    journal::{State, Submitters},
};
use tokio::time::sleep;

use super::{
    Life, SECOND, Sim,
    scenarios::{is, story},
};
use crate::support::Act;

const MINUTE: Duration = Duration::from_secs(60);

impl Life {
    fn change_settings(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = Settings::clone(&self.context.settings.get());
        change(&mut settings);
        self.context.settings.set(settings);
    }
}

#[test]
fn a_new_retention_reaches_what_is_already_stored() {
    story(Sim::new(0), async |life, _| {
        life.change_settings(|settings| settings.retention = 2 * MINUTE);
        let id = life.until(life.submit("").await, is(State::Anchored)).await.id;
        life.change_settings(|settings| settings.retention = 60 * MINUTE);
        sleep(5 * MINUTE).await;
        assert!(life.task(id).has_result);

        life.change_settings(|settings| settings.retention = 2 * MINUTE);
        sleep(20 * SECOND).await;
        assert!(!life.task(id).has_result);
    });
}

#[test]
fn a_new_limit_of_attempts_holds_for_the_next_failure() {
    let sim = Sim::new(0);
    sim.on_text(|text| if text.ends_with("poison") { Act::Die } else { Sim::ANSWER });
    story(sim, async |life, _| {
        life.until(life.submit("sound").await, is(State::Anchored)).await;
        life.change_settings(|settings| settings.max_attempts = 2);
        let poison = life.submit("poison").await;
        life.until(life.submit("sound").await, is(State::Anchored)).await;
        assert_eq!(life.until(poison, is(State::Parked)).await.spent_attempts(), 2);
    });
}

#[test]
fn a_task_from_before_its_key_was_allowed_is_found() {
    story(Sim::new(0), async |life, sim| {
        let view = &life.context.chain_view;
        view.allow(Submitters::allowed_by(&[Key::from_seed([9; 32]).address()]));
        sleep(10 * SECOND).await;
        let id = sim.commit("early");
        sleep(MINUTE).await;
        assert!(life.context.journal.task(id).unwrap().is_none());

        view.allow(Submitters::Anyone);
        assert!(life.wait(|| life.context.journal.task(id).unwrap().is_some()).await);
    });
}
