---
lib/rutile/bisect/command.rb:
  waiter = Process.detach(start(options)):
  - wrong type of arguments
  'spawn(env, *@words, in: File::NULL, %i[out err] => file("output"), pgroup: true, rlimit_core: 0)':
  - failed to resolve overloads
  return "dies of SIG#{Signal.signame(status.termsig)}" if status.signaled?:
  - wrong type of arguments
lib/rutile/bisect/names.rb:
  '"#{label.gsub(VARYING, "*")}@#{place.gsub(/0x\h{8,}/, "*")}".gsub("''") { Options.escape(_1) }':
  - 'undefined method: Array[String]#gsub'
lib/rutile/bisect.rb:
  suspects.take((1...suspects.size).bsearch { |count| fails_with?(found + suspects.take(count)) } || suspects.size):
  - 'expected: Integer; actual: bool'
lib/rutile/cli.rb:
  in ["explain", *rest] then Explain.run(rest):
  - wrong type of arguments
  in ["bisect", *rest] then Bisect.run(rest):
  - wrong type of arguments
  exec environment(options), *RUBY, *program:
  - failed to resolve overloads
  puts Rutile.send(:help):
  - wrong type of arguments
lib/rutile/explain/advice.rb:
  '[Tip.new("#{fact}, most of all in `#{body.title}`.", remedy(body.title) || usual)]':
  - 'undefined method: nil#title'
lib/rutile/explain/code_map.rb:
  first.upto(last) { |number| @chunks[number] = [code, *@chunks[number]] }:
  - 'undefined method: Array[untyped]#upto'
lib/rutile/explain/diagram.rb:
  column = free.delete(free.find { _1 >= columns.fetch(node.id, 0) }):
  - 'undefined method: nil#>='
  def box(node, column, row) = Box.new(node, MARGIN + (column * COLUMN), 8 + (row * ROW)):
  - 'undefined method: nil#*'
  - wrong type of arguments
  reach = direction * [18 + ((from.y - to.y).abs / 12), MARGIN + 8].min:
  - failed to resolve overloads
  '"M#{x1} #{from.y + 22} C#{x1 + reach} #{from.y + 22} #{x2 + reach} #{to.y + 10} #{x2} #{to.y + 10}"':
  - wrong type of arguments
lib/rutile/explain/model.rb:
  label, path, line = name.match(/\A(.*)@(.*):(-?\d+)\z/).captures:
  - 'undefined method: nil#captures'
  "@label = Explain.decode(label)":
  - wrong type of arguments
  "@path = Explain.decode(path)":
  - wrong type of arguments
  "@spots = Hash.new { |spots, number| spots[number] = Spot.new(self, number) }":
  - wrong type of arguments
  def ir = listing && Explain.decode(listing.first):
  - 'undefined method: nil#first'
  def assembly = listing && Explain.decode(listing.last):
  - 'undefined method: nil#last'
  jumps_around(address).min_by { |at, _| (at - address).abs }&.last || spot:
  - 'undefined method: nil#min_by'
  result = around.find { |at, _| (at - address).between?(0, RESULT_GUARD) }:
  - 'undefined method: nil#find'
  'result&.last || (around.any? { |_, other| other.body == top.body } ? top : spot_at(address))':
  - 'undefined method: nil#any?'
lib/rutile/explain/page.rb:
  super:
  - 'undefined method: Rutile::Explain::Page::Template#set_eoutvar'
  locals.each { |local, value| context.local_variable_set(local, value) }:
  - wrong type of arguments
  ERB::Util.html_escape(text.gsub(/[[:cntrl:]\u202A-\u202E\u2066-\u2069&&[^\t\n]]/, "\uFFFD")):
  - wrong type of arguments
  def tips(spot) = Advice.new(spot, @singletons).tips:
  - wrong type of arguments
  def anchor(body, line = nil) = ["m#{shown.index(body) + 1}", *line].join("-"):
  - 'undefined method: nil#+'
  Node.new(id, versions.flat_map(&:successors).uniq, versions.first.line, false):
  - wrong type of arguments
lib/rutile/explain/ranking.rb:
  ranked = active.sort_by { [-_1.total, -_1.regions.size, -_1.codes.size] }:
  - 'undefined method: Integer#codes'
  - 'undefined method: Integer#regions'
  - 'undefined method: Integer#total'
  timed, idle = ranked.partition { _1.total.positive? }:
  - 'undefined method: Integer#total'
  spots = spots.sort_by { [-_1.total, -_1.findings.sum(&:times)] }:
  - 'undefined method: Integer#findings'
  - 'undefined method: Integer#total'
  costly | spots.select { |spot| spot.findings.any? { Advice.notable?(_1) } }:
  - 'undefined method: Integer#findings'
lib/rutile/explain/recording.rb:
  "@bodies = Hash.new { |bodies, name| bodies[name] = Body.new(name) }":
  - wrong type of arguments
  def spot(name, line, owner = "") = body_named(name, owner).spot_on(line.to_i):
  - wrong type of arguments
  add(Code.new(kind, addresses(address, size), pc.to_i, spot(name, line, owner), nil, [], [], 0, false)):
  - wrong type of arguments
  "@code.listing = [ir, assembly]":
  - wrong type of arguments
  add(Code.new("block", addresses(address, size), pc.to_i, @body.spot_on(line.to_i), nil, [], [], 0, true)):
  - wrong type of arguments
  "@code.nodes << Node.new(id.to_i, successors.split.map(&:to_i).uniq, (line.to_i unless line.empty?),":
  - wrong type of arguments
  'name = called.empty? ? OPERATORS.fetch(operator, operator) : Explain.decode(called)':
  - wrong type of arguments
  types = Explain.decode(types).scrub.split(";").map { |names| names.split(",").uniq }:
  - wrong type of arguments
  sites[pc] = Site.new(name, types, shapes.to_i, many == "true", inlined, open == "true"):
  - wrong type of arguments
  spot(name, line).inlined << (body || Explain.decode(callee)):
  - wrong type of arguments
  code = @codes.at(address.to_i):
  - wrong type of arguments
  'here = code ? code.spot_under(address.to_i, top) : caller_among(returns, top, kind)':
  - wrong type of arguments
  "@spots_by_key[key] = [top, own] if top":
  - failed to resolve overloads
  code.time += time.to_i if code:
  - failed to resolve overloads
  - wrong type of arguments
  'def caller_among(returns, top, kind) = kind == :vm ? @codes.caller_among(returns.split.map(&:to_i), top) : top':
  - wrong type of arguments
  'c_method.empty? ? :vm : :c':
  - 'undefined method: Rutile::Explain::Spot#empty?'
  - 'undefined method: nil#empty?'
  "@times[kind] += time":
  - failed to resolve overloads
  here&.charge(kind, time):
  - wrong type of arguments
  def on_collecting(time, key) = (@collections[key] += time.to_i):
  - failed to resolve overloads
  finding = findings.find { |other| other.kind == kind && other.words == Explain.decode(words) }:
  - wrong type of arguments
  findings << (finding = Finding.new(kind, reason, Explain.decode(words), 0)) unless finding:
  - wrong type of arguments
  finding.times += count.to_i:
  - failed to resolve overloads
  - wrong type of arguments
  "@collections.each { |key, time| charge(:gc, time, *@spots_by_key.fetch(key, [nil, nil])) }":
  - failed to resolve overloads
  spot.callees[Explain.decode("#{owner}#{@names.fetch(id, "(a C method)")}")] += time:
  - 'undefined method: nil#callees'
lib/rutile/explain/singletons.rb:
  "@busiest = spots.select { made_at(_1) }.max_by { made_at(_1).times }":
  - 'undefined method: nil#times'
  'fact = "#{SUBJECTS.fetch(maker(spot), "This line")} gave #{Advice.number(finding.times)} objects"':
  - 'undefined method: nil#times'
  "!is_in_other_callee && (finding.nil? || spot.total <= finding.times * DEAREST)":
  - 'undefined method: nil#times'
lib/rutile/explain/source.rb:
  return (first..last).to_a if last - first < MOST_LINES:
  - 'undefined method: nil#-'
  costliest = body.spots.values.max_by(MOST_LINES / 4) { |spot| [spot.total, spot.findings.size] }:
  - 'undefined method: Integer#findings'
  - 'undefined method: Integer#total'
  "[first, *costliest.flat_map { |spot| [*(spot.line - 1)..(spot.line + 1)] }].uniq.sort":
  - 'undefined method: Integer#line'
lib/rutile/explain/subject.rb:
  attr_reader :name, :heading, :status, :span:
  - 'expected: Process::Status?; actual: nil'
  - 'expected: String?; actual: nil'
lib/rutile/explain.rb:
  wait_for(spawn(env, *CLI::RUBY, *program)).tap do |status|:
  - failed to resolve overloads
  "%w[TERM HUP].each { |name| before[name] = Signal.trap(name) { Process.kill(name, pid) } }":
  - wrong type of arguments
  Process.wait2(pid).last:
  - wrong type of arguments
  before.each { |name, handler| Signal.trap(name, handler) }:
  - 'undefined method: nil#each'
  return status.exitstatus unless status.signaled?:
  - 'undefined method: Integer#exitstatus'
  - 'undefined method: Integer#signaled?'
  if %w[INT TERM HUP KILL].include?(name = Signal.signame(status.termsig)):
  - 'undefined method: Integer#termsig'
  128 + status.termsig:
  - 'undefined method: Integer#termsig'
lib/rutile/window.rb:
  window.close_after(seconds):
  - 'undefined method: nil#close_after'
  def close_after(seconds):
  - 'expected: Thread; actual: bot'
  Thread.handle_interrupt(Object => :never) { Thread.new { wait_and_close(seconds) } }:
  - wrong type of arguments
  Thread.handle_interrupt(Object => :immediate) { sleep seconds }:
  - failed to resolve overloads
  - wrong type of arguments
  'is_written = system(WRITER_ENV, *WRITER, @recording, @output, title, span, in: File::NULL, pgroup: true)':
  - failed to resolve overloads
lib/rutile/yjit.rb:
  return unless unknown.empty? && within?(mem_size, 1..2048) && within?(call_threshold, 1..):
  - 'expected: Hash[...]?; actual: nil'
  options = Yjit.options(**keywords) if !enabled? && Ractor.current == Ractor.main:
  - 'undefined method: Rutile::Yjit#enabled?'
  "(options && Rutile.enable(**options)) || super":
  - 'expected: bool; actual: (Hash[Symbol, :quiet | Integer | true] | bool)'
  - 'undefined method: Rutile::Yjit#enable'
  'def stats_string = Rutile.enabled? && stats_enabled? ? Native.report : super':
  - 'undefined method: Rutile::Yjit#stats_enabled?'
  - 'undefined method: Rutile::Yjit#stats_string'
lib/rutile.rb:
  opened = window.open(output):
  - wrong type of arguments
  window.open(output)&.close_after(seconds.to_f):
  - wrong type of arguments
  elsif defined?(RubyVM::RJIT) && RubyVM::RJIT.enabled?:
  - 'undefined method: singleton(RubyVM::RJIT)#enabled?'
  words = Options.in_environment.reject { |word| off.include?(word[/[^=]*/]) } + on.map(&:b):
  - wrong type of arguments
ext/rutile/build.rb:
  puts output:
  - wrong type of arguments
benchmarks/harness/gemfile.rb:
  File.write(File.join(scratch, "Gemfile"), unpinned_gemfile):
  - wrong type of arguments
  installed = Gem::Specification.stubs.map(&:name):
  - 'undefined method: singleton(Gem::Specification)#stubs'
  'undeclared = (UNDECLARED - present.map(&:name)).map { |name| "gem #{name.inspect}, require: false" }':
  - wrong type of arguments
benchmarks/harness/harness.rb:
  return TURNS.serve { nanoseconds(&) } if TURNS:
  - 'undefined method: nil#serve'
  "$LOAD_PATH.map! { |path| File.expand_path(path) } # benchmarks change directory":
  - 'undefined method: _LoadPathAPI#map!'
  'def use_gemfile(extra_setup_cmd: nil) = Harness::Gemfile.setup(extra_setup_cmd)':
  - wrong type of arguments
benchmarks/harness/perturbation.rb:
  count = random.rand(1..(MOST_BYTES_PER_POOL / slot_size)):
  - failed to resolve overloads
  objects = Array.new(count, "x" * (slot_size - STRING_OVERHEAD)).map!(&:b):
  - wrong type of arguments
benchmarks/harness/report.rb:
  JSON.generate(snapshot):
  - wrong type of arguments
  'peak_rss: Integer(File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1]) * 1024,':
  - 'undefined method: nil#*'
benchmarks/harness/turns.rb:
  return unless ENV.delete("RUTILE_BENCH_TURNS"):
  - 'expected: Harness::Turns?; actual: nil'
benchmarks/harness/victor.rb:
  'define_method(shape) { |**attributes| @text << "<#{shape} #{xml(attributes)}/>\n" }':
  - 'undefined method: singleton(Victor::SVG)#xml'
