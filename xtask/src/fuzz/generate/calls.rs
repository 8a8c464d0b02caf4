//! Parameter lists, the calls that mostly fit them, and blocks.

use super::grammar::{Generator, Rule, Theme};

pub const CALLS: Theme = Theme {
    definitions: &["`callee`", "`callee`", "$block = proc { |z| [:proc, z] }"],
    statements: &[
        "show(`call`)",
        "show(`call`)",
        "y = [`num`, `call`, `t`]",
        "y = `bare_call` do |z|\n  `body`\n  z\nend",
    ],
    changes: &[
        "`new_callee`",
        "`new_callee`",
        "$v.`pop clear`",
        "$v << 4",
        "$h[`:k0 :k1 :k9`] = 5",
        "$block = `callable`",
    ],
    inputs: &[
        "$v = v = `array`",
        "$v = v = [`tame`, Hash.ruby2_keywords_hash({ k0: 1 })]",
        "$h = h = `hash`",
        "h = `nil {\"k0\"=>1}`",
        "x = `constant_value`",
        "$o = o = `class`.new",
    ],
    ..Theme::EMPTY
};

pub const BLOCKS: Theme = Theme {
    definitions: &[
        "def give(z, w) = (tick; yield`(z) (z) (z,w) (*z) ([z,w]) (z,k0:w) () (z,w,3)`)
def relay(z, w, &block) = `give(z,w,&block) block.call(z) block.(z,w) block.yield(*z) block&.call(w) [z,w].map(&block)`
def anonymous(z, w, &) = give(z, w, &)
def maybe(z, w) = block_given? ? [yield(z), yield(w)] : :none
def swap(z, w, &block) = (block = $block if $round > `round`; block.call(z))",
        "$block = proc { |z| [:proc, z] }\n$other = `callable`",
    ],
    statements: &[
        "show(`taker`(`v v x a`, `any`) { `block_parameters` })",
        "show(`taker`(`v v x a`, `any`) { `block_parameters` })",
        "show([give(v, 1) { :first }, give(v, 2) { |z| [:second, z] }])",
        "show(`taker`(`v x a`, `any`, &`$block $block $other :inspect nil`))",
        "y = `taker`(`any`, b) do |z|\n  `body`\n  z\nend",
        "show(`$block $other``.call . .yield`(`any`))",
        "show(`proc lambda` { `block_parameters` }.call(`v x *v a,b a,k0:b **h`))",
        "show([v, [a, b], x].`map each_with_index.map each_slice(2).map` { `block_parameters` })",
        "show(h.map { `block_parameters` })",
        "show(maybe(`any`, `any`))",
    ],
    changes: &[
        "`$block $other` = `callable`",
        "$v.`pop clear`",
        "$v << 4",
        "Proc.class_eval { def call(*) = :called }",
    ],
    inputs: &[
        "`$block $other` = `callable`",
        "$v = v = `array`",
        "x = `array`",
        "x = Class.new(Base) { def to_ary = [8, 9]; def inspect = \"pair\" }.new",
    ],
    ..Theme::EMPTY
};

pub const RULES: &[Rule] = &[
    ("taker", &["`give give relay anonymous maybe swap`"], &[]),
    (
        "callable",
        &[
            "`proc proc lambda` { `block_parameters` }",
            "proc { |z| [`tame`, z] }",
            "`:inspect :class`.to_proc",
            "method(:Array).to_proc",
        ],
        &[],
    ),
    ("block_argument", &["&$block", "&$block", "&:inspect", "&nil", "&->(z) { [z, `t`] }", "&method(:Array)"], &[]),
];

#[derive(Clone, Copy)]
pub struct Signature {
    required: usize,
    optional: usize,
    rest: bool,
    post: usize,
    required_keywords: usize,
    optional_keywords: usize,
    keyword_rest: bool,
    block: bool,
}

impl Signature {
    fn random(g: &mut Generator) -> Self {
        let mut some = |odds, most| if g.one_in(odds) { g.rng.usize(1..=most) } else { 0 };
        let (optional, rest) = (some(3, 3), some(4, 1) > 0);
        Self {
            required: some(1, 4) - 1,
            optional,
            rest,
            post: if optional > 0 || rest { some(3, 2) } else { 0 },
            required_keywords: some(6, 2),
            // With more than 31, the VM records the omitted ones in another way.
            optional_keywords: some(3, 3) + 32 * some(60, 1),
            keyword_rest: some(6, 1) > 0,
            block: some(4, 1) > 0,
        }
    }

    fn keywords(&self) -> usize {
        self.required_keywords + self.optional_keywords
    }

    /// The parameter list, and a list of expressions that shows what each parameter got.
    fn render(&self, g: &mut Generator) -> (String, String) {
        let (mut parameters, mut names) = (Vec::new(), Vec::new());
        let mut add = |count: usize, first: usize, sigil: &str, stem: &str, suffixes: &[&str]| {
            for index in first..first + count {
                parameters.push(format!("{sigil}{stem}{index}{}", g.expand_any(suffixes)));
                names.push(format!("{stem}{index}{}", if sigil == "&" { "&.call(1)" } else { "" }));
            }
        };
        add(self.required, 0, "", "r", &[""]);
        add(self.optional, 0, "", "d", &[" = `tame`", " = `constant_value`", " = (tick; 5)"]);
        add(self.rest.into(), 0, "*", "rest", &[""]);
        add(self.post, 0, "", "z", &[""]);
        add(self.required_keywords, 0, "", "k", &[":"]);
        add(self.optional_keywords, self.required_keywords, "", "k", &[": `tame`", ": nil", ": [$round]"]);
        add(self.keyword_rest.into(), 0, "**", "more", &[""]);
        add(self.block.into(), 0, "&", "block", &[""]);
        (parameters.join(", "), names.join(", "))
    }

    /// Arguments that fit, as a rule, unless the data behind a splat has changed.
    fn arguments(&self, g: &mut Generator) -> Vec<String> {
        let spare = self.optional + if self.rest { 3 } else { 0 } + usize::from(g.one_in(20));
        let count = self.required + self.post + g.rng.usize(..=spare);
        let splatted = if g.one_in(3) { Some(g.rng.usize(..=count)) } else { None };
        let mut arguments: Vec<_> = (splatted.unwrap_or(0)..count).map(|_| g.expand("`any`")).collect();
        if let Some(length) = splatted {
            let splat = if length == 3 || self.rest { g.expand("*`v v v x`") } else { format!("*v.first({length})") };
            let position = if g.one_in(3) { g.rng.usize(..=arguments.len()) } else { arguments.len() };
            arguments.insert(position, splat);
        }

        let wanted = self.keywords() + usize::from(self.keyword_rest);
        let mut keywords: Vec<_> = (0..wanted).filter(|&index| index < self.required_keywords || g.one_in(2)).collect();
        g.rng.shuffle(&mut keywords);
        arguments.extend(keywords.iter().map(|index| g.expand(&format!("k{index}: `any`"))));
        if g.one_in(if wanted > 0 { 3 } else { 20 }) {
            arguments.push(g.expand("**`h h h {} nil`"));
        }
        arguments
    }
}

/// Ways to define `NAME`, given its `PARAMETERS` and a list of their `VALUES`.
const DEFINITIONS: &[&str] = &[
    "def NAME(PARAMETERS) = [VALUES]",
    "def NAME(PARAMETERS) = [tick, VALUES]",
    "def NAME(PARAMETERS) = [(yield(`tame`) if block_given?), VALUES]",
    "def NAME(PARAMETERS) = [caller(0, 2), __method__, VALUES]",
    "define_method(:NAME) { |PARAMETERS| [tick, VALUES] }",
    "define_method(:NAME, &->(PARAMETERS) { return [VALUES] })",
    "def inner_NAME(PARAMETERS) = [VALUES]; def NAME(...) = inner_NAME(...)",
    "def inner_NAME(PARAMETERS) = [VALUES]; def NAME(*, **, &) = inner_NAME(*, **, &)",
    "def inner_NAME(PARAMETERS) = [VALUES]; ruby2_keywords def NAME(*all, &block) = inner_NAME(*all, &block)",
    "def inner_NAME(PARAMETERS) = [__callee__, VALUES]; alias NAME inner_NAME",
    "protected def NAME(PARAMETERS) = [VALUES]",
    "def inner_NAME(PARAMETERS) = [VALUES]; def method_missing(name, ...) = name.start_with?(\"f\") ? send(\"inner_#{name}\", ...) : super",
];

const OVERRIDES: &[&str] = &[
    "def NAME(PARAMETERS) = [:sub, super]",
    "def NAME(PARAMETERS) = [1].map { super }",
    "def NAME(...) = [:sub, super(...)]",
    "def NAME(*all, **named) = super(*all, **named) { |z| [:own, z] }",
    "define_method(:NAME) { |*all, **named, &block| super(*all, **named, &block) }",
];

fn definition(g: &mut Generator, templates: &[&str], index: usize, signature: Signature) -> String {
    let (parameters, values) = signature.render(g);
    let template = g.expand_any(templates);
    template.replace("NAME", &format!("f{index}")).replace("PARAMETERS", &parameters).replace("VALUES", &values)
}

/// Defines the next of `f0`, `f1`, … in `Base`, and perhaps overrides it.
pub fn define(g: &mut Generator) -> String {
    let (index, signature) = (g.signatures.len(), Signature::random(g));
    g.signatures.push(signature);
    let mut text = format!("class Base\n  {}\nend", definition(g, DEFINITIONS, index, signature));
    if g.one_in(3) {
        text += &format!("\nclass Sub\n  {}\nend", definition(g, OVERRIDES, index, signature));
    }
    text
}

pub fn redefine(g: &mut Generator) -> String {
    let index = g.rng.usize(..g.signatures.len());
    let signature = if g.one_in(2) { g.signatures[index] } else { Signature::random(g) };
    format!("{}.class_eval {{ {} }}", g.expand("`class`"), definition(g, DEFINITIONS, index, signature))
}

pub fn call(g: &mut Generator) -> String {
    match g.rng.u32(..4) {
        0 => call_without_block(g) + &g.expand(" { |z| [z, `t` += 1] }"),
        1 => {
            let block = g.expand("`block_argument`");
            call_with(g, Some(block))
        }
        _ => call_without_block(g),
    }
}

pub fn call_without_block(g: &mut Generator) -> String {
    call_with(g, None)
}

fn call_with(g: &mut Generator, block: Option<String>) -> String {
    let index = g.rng.usize(..g.signatures.len());
    let signature = g.signatures[index];
    let mut arguments = signature.arguments(g);
    arguments.extend(block);
    let callee = match g.rng.u32(..8) {
        0 | 1 => {
            let name = g.expand_any(&[":fN", ":fN", "(i > `round` ? `:f0 :f1` : :fN)"]);
            arguments.insert(0, name.replace('N', &index.to_string()));
            g.expand_any(&["send", "o.send", "o.__send__"])
        }
        2 | 3 => format!("f{index}"),
        _ => format!("{}f{index}", g.expand("`o. o. me. o&. self.`")),
    };
    format!("{callee}({})", arguments.join(", "))
}

/// A block's parameters, and a body that returns them.
pub fn block_parameters(g: &mut Generator) -> String {
    const PLAIN: &[&str] = &[
        "|z| [z]",
        "|z, w| [w, z]",
        "|z, w, u| [u, w, z]",
        "|z,| [z]",
        "|(z, w), u| [z, w, u]",
        "[it]",
        "[_2, _1]",
        ":none",
    ];
    if !g.one_in(3) {
        return g.pick(PLAIN).to_owned();
    }
    let (parameters, values) = Signature::random(g).render(g);
    format!("|{parameters}| [{values}]")
}
