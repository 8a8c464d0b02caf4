# frozen_string_literal: true

require_relative "code_map"
require_relative "model"

module Rutile
  module Explain
    # Reads what `--record` wrote. Each kind of entry has a method, whose parameters are its fields.
    class Recording
      OPERATORS = {
        "plus" => "+", "minus" => "-", "mult" => "*", "div" => "/", "mod" => "%", "eq" => "==", "neq" => "!=",
        "lt" => "<", "le" => "<=", "gt" => ">", "ge" => ">=", "ltlt" => "<<", "and" => "&", "or" => "|", "not" => "!",
        "aref" => "[]", "aset" => "[]=", "empty_p" => "empty?", "nil_p" => "nil?", "regexpmatch2" => "=~",
        "getinstancevariable" => "reading @", "setinstancevariable" => "writing @", "objtostring" => "to_s",
        "invokeblock" => "yield", "invokesuper" => "super", "case_dispatch" => "case", "expandarray" => "a, b ="
      }.freeze

      # `ending` is `:whole`, `:full` if the recording reached its limit, or nil if the program never got to its end.
      attr_reader :times, :ending, :sample_count

      def self.read(path) = File.open(path, "rb") { |file| new(file) }

      def initialize(lines)
        @bodies = Hash.new { |bodies, name| bodies[name] = Body.new(name) }
        @codes = CodeMap.new
        @times = Hash.new(0)
        @collections, @calls = Array.new(2) { Hash.new(0) }
        @spots_by_key, @names = Array.new(2) { {} }
        @sample_count = 0
        lines.each { |line| take(*line.chomp.split("\t", -1)) if line.end_with?("\n") }
        settle
      end

      def bodies = @bodies.values

      def time = times.values.sum

      private

      def take(kind, *fields) = send(:"on_#{kind}", *fields)

      def spot(name, line, owner = "")
        body = @bodies[name]
        body.owner ||= Explain.decode(owner) unless owner.empty?
        body.spots[line.to_i.zero? ? body.line : line.to_i]
      end

      # After an `exec` too.
      def on_start(_process) = (@codes = CodeMap.new)

      def on_code(kind, address, size, *place)
        name, owner, pc, line = place
        addresses = address.to_i...(address.to_i + size.to_i)
        @code = Code.new(kind, addresses, pc.to_i, spot(name, line, owner), nil, [], [], 0)
        @code.spot.body.codes << @code
        @codes.add(@code)
      end

      def on_listing(*listing) = (@code.listing = listing)

      def on_node(id, successors, line, cold)
        @code.nodes << Node.new(id.to_i, successors.split.map(&:to_i).uniq, (line.to_i unless line.empty?),
                                cold == "true")
      end

      def on_exit(name, line) = @code.exits << spot(name, line)

      def on_site(pc, line, instruction, called, *seen)
        types, shapes, many, inlined = seen
        operator = instruction.delete_prefix("opt_")
        name = called.empty? ? OPERATORS.fetch(operator, operator) : Explain.decode(called)
        types = Explain.decode(types).scrub.split(";").map { |names| names.split(",").uniq }
        sites = @code.spot.body.spots[line.to_i].sites
        sites[pc] = Site.new(name, types, shapes.to_i, many == "true", inlined == "true" || sites[pc]&.inlined)
      end

      # The callee is a body, or the name of an iterator that is written in C.
      def on_inlined(name, line, callee)
        body = @bodies[callee] if callee.match?(/@.*:-?\d+\z/)
        spot(name, line).inlined << (body || Explain.decode(callee))
        body.inliners << @code.spot.body if body
      end

      def on_sample(time, key, address, *frames, returns)
        c_method, top, own = frames.first(2), *frames.drop(2).each_slice(3).map { frame(*_1) }
        code = @codes.at(address.to_i)
        kind = kind_of(code, c_method.last, top)
        here = code ? code.spot_at(address.to_i) : caller_among(returns, top, kind)
        @spots_by_key[key] = [top, own] if top
        @calls[[here, *c_method]] += time.to_i if kind == :c && here
        code.time += time.to_i if code
        charge(kind, time.to_i, here, (own unless own == top))
      end

      def frame(name, owner, line) = (spot(name, line, owner) unless name.empty?)

      def caller_among(returns, top, kind) = kind == :vm ? @codes.caller_among(returns.split.map(&:to_i), top) : top

      def kind_of(code, c_method, top)
        return code.region? ? :optimized : :baseline if code
        return :other unless top

        c_method.empty? ? :vm : :c
      end

      def charge(kind, time, here, user)
        @sample_count += 1
        @times[kind] += time
        here&.charge(kind, time)
        user.libraries[here.body] += time if user && here && here.body.path != user.body.path
      end

      def on_collecting(time, key) = (@collections[key] += time.to_i)

      def on_name(id, name) = (@names[id] = name)

      def on_finding(kind, reason, words, *place)
        name, line, count = place
        findings = spot(name, line).findings
        finding = findings.find { |other| other.kind == kind && other.words == Explain.decode(words) }
        findings << (finding = Finding.new(kind, reason, Explain.decode(words), 0)) unless finding
        finding.times += count.to_i
      end

      def on_end(whole) = (@ending = whole == "true" ? :whole : :full)

      # The collector's samples have no names, so they go where others at the same instruction went.
      def settle
        @collections.each { |key, time| charge(:gc, time, *@spots_by_key.fetch(key, [nil, nil])) }
        @calls.each do |(spot, owner, id), time|
          spot.callees[Explain.decode("#{owner}#{@names.fetch(id, "(a C method)")}")] += time
        end
      end
    end
  end
end
