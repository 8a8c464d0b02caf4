//! A deterministic automaton whose states are worked out as texts first reach them.

use super::parse::{self, Assertion, Flags, NEWLINE, Set, Tree, WORD};

const STEP_LIMIT: usize = 400;
/// Over a longer stretch the VM's search for a literal is faster, and lets interrupts in.
const STRETCH_LIMIT: usize = 256;

type StepId = u16;

/// Of the nondeterministic automaton. Each names what follows it.
#[derive(Clone, Copy)]
enum NfaStep {
    Accept,
    /// A character in the set with this index.
    Take(u16, StepId),
    Check(Assertion, StepId),
    Fork(StepId, StepId),
}

/// What assertions can tell of a neighbouring character.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Neighbour {
    None,
    Word,
    Newline,
    LastNewline,
    Other,
}

/// A state's number, or one of these.
type Transition = u8;
const UNKNOWN: Transition = Transition::MAX;
const MATCHES: Transition = UNKNOWN - 1;
const FAILS: Transition = UNKNOWN - 2;

#[derive(PartialEq, Eq)]
struct StateSet {
    /// The steps that the last character led to. A match can also start here.
    steps: Box<[StepId]>,
    before: Neighbour,
}

/// What a match found out, and the work that that took.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub matches: Option<bool>,
    pub characters_read: usize,
    /// How many moves had to be worked out, and the memory that their states took.
    pub new_moves: usize,
    pub new_bytes: usize,
}

pub struct Automaton {
    steps: Vec<NfaStep>,
    sets: Vec<Set>,
    first: StepId,
    /// Whether a match can start after the first character.
    is_floating: bool,
    /// Whether the VM could skip most of a text, by looking for a literal or by starting from the end.
    pub invites_skipping: bool,
    /// If not, states need not tell letters from other characters.
    has_boundaries: bool,
    /// Characters that no set tells apart share a column. The last two are for a final newline, and for the end.
    columns: [u8; 128],
    width: usize,
    states: Vec<StateSet>,
    moves: Vec<Transition>,
    /// What those two take.
    state_bytes: usize,
}

impl Assertion {
    fn holds(self, before: Neighbour, after: Neighbour) -> bool {
        use Neighbour::*;
        match self {
            Self::TextStart => before == None,
            Self::TextEnd => after == None,
            Self::LastLineEnd => matches!(after, None | LastNewline),
            Self::LineStart => before == None || (matches!(before, Newline | LastNewline) && after != None),
            Self::LineEnd => matches!(after, None | Newline | LastNewline),
            Self::Boundary(wanted) => ((before == Word) != (after == Word)) == wanted,
        }
    }
}

fn is_anchored(tree: &Tree) -> bool {
    match tree {
        Tree::Assert(assertion) => *assertion == Assertion::TextStart,
        Tree::Sequence(parts) => parts.first().is_some_and(is_anchored),
        Tree::Either(choices) => choices.iter().all(is_anchored),
        Tree::One(_) | Tree::Repeat(..) => false,
    }
}

/// Whether every match has a certain character, or ends the text.
fn has_landmark(tree: &Tree, is_floating: bool) -> bool {
    match tree {
        Tree::One(set) => set.count_ones() <= 2,
        Tree::Assert(assertion) => is_floating && matches!(assertion, Assertion::TextEnd | Assertion::LastLineEnd),
        Tree::Sequence(parts) => parts.iter().any(|part| has_landmark(part, is_floating)),
        Tree::Either(choices) => choices.iter().all(|choice| has_landmark(choice, is_floating)),
        Tree::Repeat(part, least, _) => *least > 0 && has_landmark(part, is_floating),
    }
}

impl Automaton {
    /// `None` for a regexp that is not plainly regular, or is large.
    pub fn new(source: &str, flags: Flags) -> Option<Self> {
        let tree = parse::parse(source, flags)?;
        let mut new = Self {
            steps: vec![NfaStep::Accept],
            sets: vec![WORD, NEWLINE],
            first: 0,
            is_floating: !is_anchored(&tree),
            invites_skipping: has_landmark(&tree, !is_anchored(&tree)),
            has_boundaries: false,
            columns: [0; 128],
            width: 0,
            states: Vec::new(),
            moves: Vec::new(),
            state_bytes: 0,
        };
        new.first = new.build(&tree, 0)?;
        new.has_boundaries = new.steps.iter().any(|step| matches!(step, NfaStep::Check(Assertion::Boundary(_), _)));
        let mut examples: Vec<u8> = Vec::new();
        for character in 0..128 {
            let is_alike = |&other: &u8| new.sets.iter().all(|set| set >> character & 1 == set >> other & 1);
            let column =
                examples.iter().position(is_alike).unwrap_or_else(|| (examples.len(), examples.push(character)).0);
            new.columns[usize::from(character)] = column as u8;
        }
        new.width = examples.len() + 2;
        new.steps.shrink_to_fit();
        new.number(StateSet { steps: Box::default(), before: Neighbour::None })?;
        Some(new)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.steps) + self.state_bytes
    }

    fn add(&mut self, step: NfaStep) -> Option<StepId> {
        self.steps.push(step);
        (self.steps.len() <= STEP_LIMIT).then(|| self.steps.len() as StepId - 1)
    }

    /// From the end backwards. Returns the first step of `tree`.
    fn build(&mut self, tree: &Tree, then: StepId) -> Option<StepId> {
        match tree {
            Tree::One(set) => {
                let known = self.sets.iter().position(|other| other == set);
                let index = known.unwrap_or_else(|| (self.sets.len(), self.sets.push(*set)).0);
                self.add(NfaStep::Take(index as u16, then))
            }
            Tree::Assert(assertion) => self.add(NfaStep::Check(*assertion, then)),
            Tree::Sequence(parts) => parts.iter().rev().try_fold(then, |then, part| self.build(part, then)),
            Tree::Either(choices) => {
                let first = self.build(&choices[0], then)?;
                choices[1..].iter().try_fold(first, |others, choice| {
                    self.build(choice, then).and_then(|choice| self.add(NfaStep::Fork(others, choice)))
                })
            }
            Tree::Repeat(part, least, most) => {
                let optional = if let Some(most) = *most {
                    (*least..most).try_fold(then, |more, _| {
                        self.build(part, more).and_then(|again| self.add(NfaStep::Fork(again, then)))
                    })?
                } else {
                    let fork = self.add(NfaStep::Accept)?;
                    self.steps[usize::from(fork)] = NfaStep::Fork(self.build(part, fork)?, then);
                    fork
                };
                (0..*least).try_fold(optional, |then, _| self.build(part, then))
            }
        }
    }

    fn number(&mut self, state: StateSet) -> Option<Transition> {
        let index = self.states.iter().position(|other| *other == state).unwrap_or(self.states.len());
        let number = Transition::try_from(index).ok().filter(|&number| number < FAILS)?;
        if index == self.states.len() {
            self.state_bytes += size_of::<StateSet>() + size_of_val(&*state.steps) + self.width;
            crate::host::insert(&mut self.states, index, state);
            self.moves.resize(self.moves.len() + self.width, UNKNOWN);
        }
        Some(number)
    }

    /// `None` if there are too many states.
    #[cold]
    fn work_out(&mut self, from: Transition, rest: &[u8]) -> Option<Transition> {
        let after = match *rest {
            [] => Neighbour::None,
            [b'\n'] => Neighbour::LastNewline,
            [b'\n', ..] => Neighbour::Newline,
            [character, ..] if self.has_boundaries && WORD >> character & 1 != 0 => Neighbour::Word,
            _ => Neighbour::Other,
        };
        let StateSet { steps, before } = &self.states[usize::from(from)];
        let (mut open, mut seen, mut next) = ([steps, &[self.first][..]].concat(), [false; STEP_LIMIT], Vec::new());
        while let Some(id) = open.pop() {
            match self.steps[usize::from(id)] {
                _ if std::mem::replace(&mut seen[usize::from(id)], true) => {}
                NfaStep::Accept => return Some(MATCHES),
                NfaStep::Take(set, then) => {
                    let set = self.sets[usize::from(set)];
                    next.extend(rest.first().filter(|&&character| set >> character & 1 != 0).map(|_| then));
                }
                NfaStep::Check(assertion, then) => open.extend(assertion.holds(*before, after).then_some(then)),
                NfaStep::Fork(one, other) => open.extend([one, other]),
            }
        }
        if rest.is_empty() || (next.is_empty() && !self.is_floating) {
            return Some(FAILS);
        }
        next.sort_unstable();
        next.dedup();
        self.number(StateSet { steps: next.into(), before: after })
    }

    /// Whether there is a match anywhere in `text`, which is ASCII. It gives up if finding out is not worth it.
    #[inline]
    pub fn run(&mut self, text: &[u8], may_grow: bool) -> Verdict {
        let mut verdict = Verdict::default();
        if self.is_floating && text.len() >= STRETCH_LIMIT {
            return verdict;
        }
        let body = text.strip_suffix(b"\n").unwrap_or(text);
        let (body, mut state, mut at) = (&body[..body.len().min(STRETCH_LIMIT)], 0, 0);
        while state < FAILS && at < STRETCH_LIMIT {
            // Most characters leave the state as it is, and testing for that need not wait for the one before.
            let row = &self.moves[usize::from(state) * self.width..][..self.width];
            let column_of = |character: u8| usize::from(self.columns[usize::from(character & 0x7f)]);
            while body.get(at).is_some_and(|&character| row[column_of(character)] == state) {
                at += 1;
            }
            let column = match text[at..] {
                [] => self.width - 1,
                [b'\n'] => self.width - 2,
                [character, ..] => column_of(character),
            };
            state = match row[column] {
                UNKNOWN if may_grow => {
                    let (before, next) = (self.state_bytes, self.work_out(state, &text[at..]).unwrap_or(UNKNOWN));
                    verdict.new_moves += 1;
                    verdict.new_bytes += self.state_bytes - before;
                    self.moves[usize::from(state) * self.width + column] = next;
                    next
                }
                next => next,
            };
            at += 1;
        }
        Verdict {
            matches: matches!(state, MATCHES | FAILS).then_some(state == MATCHES),
            characters_read: at,
            ..verdict
        }
    }
}
