//! Dashboard state, messages, effects and keys. No I/O and no clock: both arrive as messages.

pub mod action;
mod authors;
mod background;
mod banner;
mod checks;
mod click;
mod find;
mod focus;
mod geometry;
mod group;
mod hand_over;
mod hints;
pub mod history;
mod input;
mod keymap;
pub mod list;
mod loading;
mod message;
mod navigation;
mod news;
pub mod order;
pub mod overlay;
pub mod overview;
mod pane;
mod perform;
mod refresh;
mod replies;
pub(super) mod search;
mod share;
mod shift;
mod story;
mod text_field;
mod work;

use std::collections::{BTreeSet, VecDeque};
use std::mem;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use self::action::Action;
use self::authors::AuthorSearches;
pub use self::banner::LISTING;
pub use self::click::{Click, ClickArea};
use self::find::ResourceSearch;
pub use self::geometry::{Geometry, PanePlace};
pub use self::hints::Hint;
use self::history::KnownHistory;
pub use self::history::{HistoryReply, HistoryRequest};
pub use self::keymap::{KeyChord, Keymap};
use self::loading::Requested;
pub use self::message::{Effect, Mode, Msg, RuleChange, Setup, Switch};
use self::news::News;
use self::overlay::Overlay;
use self::overview::Overview;
use self::pane::Pane;
use self::refresh::Refresh;
pub use self::replies::describe_transition;
use self::shift::ShiftLog;
use self::story::Story;
pub use self::work::{CheckJob, RunningChecks};
use super::screen::{Data, Notes, Screen, Tab, TabScreens};
use crate::assess::accept::{Rule, Rules};
use crate::assess::{Assessor, utc_date};
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{Assessment, Call, Request, ResourceId};
use crate::text::page::Tone;

const ANIMATION_FRAME: Duration = Duration::from_millis(100);
const NOTICE_LIFE: SignedDuration = SignedDuration::from_secs(8);

pub struct App {
    pub assessment: Assessment,
    pub overview: Overview,
    pub history: KnownHistory,
    pub setup: Setup,
    pub now: Timestamp,
    pub tab: Tab,
    pub overlay: Option<Overlay>,
    pub notice: Option<Notification>,
    /// What the user must know to read this screen, wrapped to its width.
    pub banner: Notes,
    pub pane: Pane,
    pub work: RunningChecks,
    pub refresh: Refresh,
    pub news: News,
    pub authors: AuthorSearches,
    /// Masked values are shown.
    pub reveal: bool,
    /// `None` until the resource scans have been read.
    pub unmanaged: Option<Vec<UnmanagedListing>>,
    assessor: Assessor,
    size: (usize, usize),
    tabs: [TabScreens; Tab::ALL.len()],
    requested: Requested,
    search: Option<ResourceSearch>,
    story: Option<Story>,
    shift: ShiftLog,
    click_areas: Vec<ClickArea>,
    /// The resources whose story has been loaded. A saved report has their undo commands.
    told: BTreeSet<ResourceId>,
    /// Newest first.
    calls: VecDeque<Call>,
    /// The rules that each accept added, for undoing.
    accepts: Vec<Vec<Rule>>,
    effects: Vec<Effect>,
}

/// The outcome of the last thing done. Any key dismisses it.
pub struct Notification {
    pub tone: Tone,
    pub text: String,
    /// When it disappears. Warnings and errors stay until a key is pressed.
    until: Option<Timestamp>,
}

/// Borrows only the fields that screens read, so that a screen can be changed meanwhile.
macro_rules! data {
    ($app:expr) => {
        Data {
            assessment: &$app.assessment,
            overview: &$app.overview,
            history: &$app.history,
            unmanaged: $app.unmanaged.as_deref(),
            setup: &$app.setup,
            now: $app.now,
            reveal: $app.reveal,
            is_searching: $app.search.is_some(),
            width: $app.size.0,
        }
    };
}

/// The only way that the dashboard's state changes.
pub fn update(app: &mut App, msg: Msg) -> Vec<Effect> {
    match msg {
        Msg::Tick(now) => {
            app.tick(now);
            return mem::take(&mut app.effects);
        }
        Msg::Drawn(areas) => {
            app.click_areas = areas;
            return Vec::new();
        }
        Msg::Key(key) => app.press(key),
        Msg::Mouse(mouse) => app.point(mouse),
        Msg::Paste(text) => app.paste(&text),
        Msg::Resize { width, height } => {
            app.size = (width.into(), height.into());
            app.tab_screens_mut().top_mut().stale = true;
        }
        Msg::Engine(events) => app.receive(events),
        Msg::Rules { change, rules } => app.rules_changed(change, rules),
        Msg::Switched(setup) => app.start_over(*setup),
        Msg::History(reply) => app.receive_history(reply),
        Msg::Done(text) => app.notify(Tone::Good, text),
        Msg::Failed(text) => app.notify(Tone::Danger, text),
    }
    app.update_screen();
    mem::take(&mut app.effects)
}

impl App {
    /// Send `Msg::Resize` first: it lays the screen out and returns the first requests.
    pub fn new(mut setup: Setup, now: Timestamp) -> Self {
        let live = setup.is_connected();
        let (mut assessor, mut assessment) = (setup.assessor(now), Assessment::default());
        assessor.refresh(&mut assessment);
        let mut app = Self {
            assessor,
            history: KnownHistory::default(),
            overview: Overview::new(&assessment, live),
            assessment,
            setup,
            now,
            tab: Tab::Stacks,
            overlay: None,
            notice: None,
            banner: Vec::new(),
            pane: Pane::default(),
            work: RunningChecks::default(),
            refresh: Refresh::default(),
            news: News::default(),
            authors: AuthorSearches::default(),
            told: BTreeSet::new(),
            reveal: false,
            size: (0, 0),
            tabs: Tab::ALL.map(TabScreens::new),
            requested: Requested::default(),
            unmanaged: None,
            search: None,
            story: None,
            shift: ShiftLog::new(now),
            click_areas: Vec::new(),
            calls: VecDeque::new(),
            accepts: Vec::new(),
            effects: Vec::new(),
        };
        app.request(Request::ListStacks);
        app.setup.find.clone().inspect(|text| app.begin_find(text));
        if app.setup.mode == Mode::Demo && app.setup.find.is_none() {
            let [fix, check] =
                [Action::DemoFix, Action::Check].map(|it| app.setup.keymap.label(it));
            let text = format!(
                "A simulated organization. Open a drifted resource, press {fix} to pretend to fix it, then {check} to re-check."
            );
            app.notify(Tone::Plain, text);
        }
        if !live
            && app.assessment.stacks().len() > 0
            && app.assessment.stacks().all(|it| it.instance.is_some())
        {
            app.tab = if app.setup.find.is_some() { Tab::Stacks } else { Tab::StackSets };
        }
        app
    }

    pub(super) fn screen(&self) -> &dyn Screen {
        &*self.tab_screens().top().screen
    }

    pub(super) fn data(&self) -> Data<'_> {
        data!(self)
    }

    pub fn is_connected(&self) -> bool {
        self.setup.is_connected()
    }

    /// How long until the screen changes by itself: soon while something runs, else as ages tick.
    pub fn next_tick(&self) -> Duration {
        let is_recent = |at: Timestamp| self.seconds_since(at) < 60;
        if self.is_busy() {
            ANIMATION_FRAME
        } else if self.notice.as_ref().is_some_and(|notice| notice.until.is_some())
            || self.overview.newest.is_some_and(is_recent)
        {
            Duration::from_secs(1)
        } else {
            let idle = Duration::from_secs(30);
            self.refresh.time_left(self.now).map_or(idle, |left| left.min(idle))
        }
    }

    pub fn time_zone(&self) -> TimeZone {
        self.setup.time_zone.clone().unwrap_or(TimeZone::UTC)
    }

    pub fn seconds_since(&self, then: Timestamp) -> i64 {
        self.now.duration_since(then).as_secs()
    }

    fn is_busy(&self) -> bool {
        self.overview.listing
            || self.overview.loading + self.overview.detecting + self.overview.running_sets > 0
            || !self.work.is_idle()
            || self.authors.is_waiting()
            || self.tab == Tab::Changes
                && (self.refresh.is_searching() || self.overview.changes.is_pending())
            || self.search.as_ref().is_some_and(ResourceSearch::is_running)
            || self.story.as_ref().is_some_and(Story::is_loading)
            || self.overlay.as_ref().is_some_and(Overlay::is_waiting)
    }

    fn tick(&mut self, now: Timestamp) {
        let is_new_minute = self.now.as_second() / 60 != now.as_second() / 60;
        self.now = now;
        self.notice.take_if(|notice| notice.until.is_some_and(|until| until <= now));
        self.advance_watches();
        self.refresh_if_due();
        if self.authors.is_waiting() {
            self.search_authors();
        }
        // An accept rule may have expired.
        if self.assessor.today() != utc_date(now) {
            self.set_rules(self.assessor.rules().clone());
            self.update_screen();
        }
        // The story's text has ages in it.
        if is_new_minute {
            self.invalidate_story();
        }
        if self.search.as_mut().is_some_and(|search| search.start_if_due(now)) {
            self.tab_screens_mut().top_mut().stale = true;
            self.update_screen();
        } else if self.story.is_some() {
            self.fit_screen();
        }
    }

    fn set_rules(&mut self, rules: Rules) {
        self.assessor.set_rules(rules, utc_date(self.now));
        self.assessor.refresh(&mut self.assessment);
        self.assessment_changed();
    }

    pub(super) fn tab_screens(&self) -> &TabScreens {
        &self.tabs[self.tab as usize]
    }

    fn tab_screens_mut(&mut self) -> &mut TabScreens {
        &mut self.tabs[self.tab as usize]
    }

    fn screen_mut(&mut self) -> &mut dyn Screen {
        &mut *self.tab_screens_mut().top_mut().screen
    }

    /// A tab's screens, to be changed from the data.
    fn screens_and_data(&mut self, tab: Tab) -> (&mut TabScreens, Data<'_>) {
        (&mut self.tabs[tab as usize], data!(self))
    }

    fn screen_and_data(&mut self) -> (&mut dyn Screen, Data<'_>) {
        let (screens, data) = self.screens_and_data(self.tab);
        (&mut *screens.top_mut().screen, data)
    }

    fn notify(&mut self, tone: Tone, text: impl Into<String>) {
        let lingers = matches!(tone, Tone::Warning | Tone::Danger);
        let until = self.now.checked_add(NOTICE_LIFE).ok().filter(|_| !lingers);
        self.notice = Some(Notification { tone, text: text.into(), until });
    }

    fn request(&mut self, request: Request) {
        if self.is_connected() {
            self.effects.push(Effect::Engine(request));
        }
    }

    /// Everything derived from the assessment is out of date.
    fn assessment_changed(&mut self) {
        self.overview = Overview::new(&self.assessment, self.is_connected());
        if !self.news.is_empty() {
            self.news.update(&self.assessment);
        }
        self.shift.update(&self.assessment, self.now);
        self.invalidate_story();
        self.tabs.iter_mut().for_each(TabScreens::invalidate);
        self.search.iter_mut().for_each(|search| search.is_stale = true);
        if let Some(overlay) = &mut self.overlay {
            overlay.invalidate();
        }
    }

    /// Brings the visible screen up to date, and asks for what it still lacks. A key that only
    /// moves the cursor costs the viewport, however many rows there are.
    fn update_screen(&mut self) {
        self.advance_search();
        if mem::take(&mut self.tab_screens_mut().top_mut().stale) {
            let (screen, data) = self.screen_and_data();
            screen.refresh(data);
            self.banner = self.compose_banner();
            self.load_for_screen();
        }
        self.fit_screen();
        self.load_in_view();
        self.search_changes_if_wanted();
        self.search_authors();
        self.fit_overlay();
    }

    fn fit_screen(&mut self) {
        self.update_pane();
        self.update_story();
        self.fit_pane();
        let geometry = self.geometry();
        let (screen, data) = self.screen_and_data();
        screen.fit(data, geometry);
        if let Some(rows) = screen.rows_mut() {
            rows.cursor_mut().reveal(geometry.rows);
        }
    }
}
