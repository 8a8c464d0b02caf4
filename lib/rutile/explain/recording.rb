# frozen_string_literal: true

require_relative "code_map"
require_relative "model"

module Rutile
  module Explain
    # Reads what `--record` wrote. Each kind of entry has a method, whose parameters are its fields.
    class Recording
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

      def body_named(name, owner) = @bodies[name].tap { _1.owner ||= Explain.decode(owner) unless owner.empty? }

      def spot(name, line, owner = "") = body_named(name, owner).spot_on(line.to_i)

      # After an `exec` too.
      def on_start(_process) = (@codes = CodeMap.new)

      def on_code(kind, address, size, *place)
        name, owner, pc, line = place
        add(Code.new(kind, addresses(address, size), pc.to_i, spot(name, line, owner), nil, [], [], 0, false))
      end

      def addresses(start, size) = start.to_i...(start.to_i + size.to_i)

      def add(code)
        @code = code
        @body = code.spot.body
        @body.codes << code
        @codes.add(code)
      end

      def on_listing(ir, assembly)
        @code.listing = [ir, assembly]
        @code.surveyed = ir.empty?
      end

      # The spans and sites that follow are this body's.
      def on_survey(name) = (@body = @bodies[name])

      def on_span(address, size, pc, line)
        add(Code.new("block", addresses(address, size), pc.to_i, @body.spot_on(line.to_i), nil, [], [], 0, true))
      end

      def on_node(id, successors, line, cold)
        @code.nodes << Node.new(id.to_i, successors.split.map(&:to_i).uniq, (line.to_i unless line.empty?),
                                cold == "true")
      end

      def on_exit(name, line) = @code.exits << spot(name, line)

      def on_site(pc, line, instruction, called, *seen)
        types, shapes, many, inlined, open = seen
        operator = instruction.delete_prefix("opt_")
        name = called.empty? ? OPERATORS.fetch(operator, operator) : Explain.decode(called)
        types = Explain.decode(types).scrub.split(";").map { |names| names.split(",").uniq }
        sites = @body.spots[line.to_i].sites
        inlined = inlined == "true" || sites[pc]&.inlined
        sites[pc] = Site.new(name, types, shapes.to_i, many == "true", inlined, open == "true")
      end

      # The callee is a body, or the name of an iterator that is written in C.
      def on_inlined(name, line, callee, owner)
        body = body_named(callee, owner) if callee.match?(/@.*:-?\d+\z/)
        spot(name, line).inlined << (body || Explain.decode(callee))
        body.inliners << @body if body
      end

      def on_sample(time, key, address, *frames, returns)
        c_method, top, own = frames.first(2), *frames.drop(2).each_slice(3).map { frame(*_1) }
        code = @codes.at(address.to_i)
        kind = kind_of(code, c_method.last, top)
        here = code ? code.spot_under(address.to_i, top) : caller_among(returns, top, kind)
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
        user.libraries[here.body] += time if user && here && !here.body.own?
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
