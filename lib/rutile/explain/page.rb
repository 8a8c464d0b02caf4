# frozen_string_literal: true

require "erb"
require_relative "advice"
require_relative "diagram"
require_relative "ranking"
require_relative "singletons"
require_relative "source"

module Rutile
  module Explain
    # The page. It has no scripts, and its templates escape whatever is not `Markup`.
    class Page
      # Text that is HTML already.
      class Markup < String
        def to_s = self
      end

      # `<%= %>` goes through `Page#escape`, so that no template can forget to.
      class Template < ERB
        def set_eoutvar(compiler, name = "_erbout")
          super
          compiler.insert_cmd = "#{name}.<< escape"
        end
      end

      MOST_REGIONS = 2
      MOST_LISTING_LINES = 500
      # The samples that it takes to trust a share.
      ENOUGH_SAMPLES = 50

      def initialize(recording, subject)
        @recording = recording
        @subject = subject
        @ranking = Ranking.new(recording)
        @singletons = Singletons.new(recording)
        @source = Source.new
        @templates = Hash.new { |all, name| all[name] = Template.new(asset("#{name}.html.erb"), trim_mode: "-") }
      end

      def html = render(:page)

      private

      attr_reader :recording, :subject, :ranking, :source

      def asset(name) = File.read(File.join(__dir__, name), encoding: "UTF-8")

      def render(name, **locals)
        context = binding
        locals.each { |local, value| context.local_variable_set(local, value) }
        Markup.new(@templates[name].result(context))
      end

      # Controls and changes of direction could disguise the text around them.
      def escape(value)
        return value if value.is_a?(Markup)

        text = value.to_s.dup.force_encoding("UTF-8").scrub
        ERB::Util.html_escape(text.gsub(/[[:cntrl:]\u202A-\u202E\u2066-\u2069&&[^\t\n]]/, "\uFFFD"))
      end

      def prose(text) = Markup.new(escape(text).gsub(/`([^`]+)`/, '<code>\1</code>'))

      def advised = ranking.lines

      def shown = ranking.bodies

      def tips(spot) = Advice.new(spot, @singletons).tips

      def anchor(body, line = nil) = ["m#{shown.index(body) + 1}", *line].join("-")

      def share(time) = recording.time.zero? ? 0.0 : time.fdiv(recording.time)

      def percent(time) = format("%.1f%%", 100 * share(time))

      def duration(time) = time < 1e9 ? "#{(time / 1e6).round} ms" : format("%.2f s", time / 1e9)

      def place(body, line = body.line)
        path = body.path.b.delete_prefix("#{Dir.pwd.b}/").sub(%r{\A/.*/(gems|lib/ruby)/}, "").force_encoding("UTF-8")
        line.zero? ? path : "#{path}:#{line}"
      end

      def tier(body)
        return "optimized" if body.regions.any?
        return "inlined" if body.inliners.any?

        body.codes.any? ? "baseline" : "interpreted"
      end

      def warnings
        status = subject.status
        too_little = status ? "The run was too short to measure well." : "The process did too little to measure well."
        [
          ("The program ended with #{status.to_s.sub(/\Apid \d+ /, "")}." if status && !status.success?),
          ("It skipped its exit handlers, so counts and the names of C methods are missing." unless recording.ending),
          ("The recording reached its limit, so the end of the run is missing." if recording.ending == :full),
          ("#{too_little} Give it more work." if recording.sample_count < ENOUGH_SAMPLES)
        ].compact
      end

      # The versions of a basic block are one node.
      def baseline_nodes(body)
        body.blocks.flat_map(&:nodes).group_by(&:id).sort.map do |id, versions|
          Node.new(id, versions.flat_map(&:successors).uniq, versions.first.line, false)
        end
      end

      def ir(codes) = codes.any?(&:fresh?) ? listing(codes, :ir) : "This code predates the window, so its IR is gone."

      def listing(codes, part)
        lines = codes.lazy.select(&:listing).flat_map do |code|
          [*("#{code.kind} @#{format("%04d", code.pc)}, line #{code.spot.line}\n" unless code.region?),
           *code.send(part).scrub.lines]
        end.first(MOST_LISTING_LINES + 1)
        lines[-1] = "… cut here; --dump-ir and --dump-disasm print it all\n" if lines.size > MOST_LISTING_LINES
        if lines.empty?
          "Left out, to bound the recording."
        else
          lines.map { _1.size > 300 ? "#{_1[0, 300]}…\n" : _1 }.join
        end
      end
    end
  end
end
