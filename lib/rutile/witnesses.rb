# frozen_string_literal: true

module Rutile
  # Known objects and code, which the native library compares with its table of the VM's layout. Of the methods, only
  # those that make a witness are ever run.
  module Witnesses
    # Its methods have an owner that is not their place among the ancestors.
    module Mixin
      def mixed = nil

      module_function

      IN_MODULE = -> {}
    end

    # Not a bare Object: giving one an instance variable would make room for it in the instances of every class.
    class Sample
      include Mixin

      @name = :sample
      IN_CLASS = -> {}
      DEFINITIONS = lambda do
        class << self; end
        module Mixin; end # :nodoc:
        class Sample::Sample; end
        class Sample < Sample; end
      end

      attr_accessor :attribute
      alias aliased mixed

      # A lambda keeps the environment that it is made in, with the flags of that frame.
      define_method(:in_bmethod) { -> {} }
      def in_method = -> {}
      def yields = yield
      def block(&block) = block
      def after_block_parameter(&block) = block && -> {}

      def specials(line)
        $_ = line if line..!line
        once("a") =~ "a"
        -> {}
      end

      def once(text) = /#{text}/ou
      def parameters(lead, optional = 1, *rest, post, required:, constant: 2, computed: lead) = nil
      def anonymous(*) = nil
      def named(*rest) = nil
      def anonymous_keywords(**) = nil
      def named_keywords(**rest) = nil
      def marked(*rest) = nil
      ruby2_keywords :marked
      def forwards(...) = forwarding(...)
      def bare_super = super
      def empty_super = super()
      def method_missing(*) = super

      def calls(any)
        [any.simple, function(), variable, any.block_argument(&any), any.splat(*any), any.own_splat(*any, *any),
         any.keyword_splat(**any), any.own_keyword_splat(**any, any:), any.keywords(any:), mixed(1, 2, **any),
         attribute]
      end

      def operands(any)
        *, any = any
        [[any, any].max, [any, any].min, [any, any].hash, [any].pack("C"), [any].pack("C", buffer: any),
         -> {}, $&, $`, $', $+, $1, defined?(yield), defined?($&)]
      end

      def breaks(any)
        yields { any ? break : return }
      ensure
        mixed
      end

      def in_clause(&block)
        yields { return }
      ensure
        block.call(-> {})
      end

      def rescues
        mixed
      rescue StandardError
        nil
      end

      protected def guarded = nil
      private def hidden = nil
    end

    sample = Sample.new
    ALL = {
      nil: nil, true: true, false: false, sample: Sample, mixin: Mixin, struct: Process::Tms,
      yjit: (RubyVM::YJIT if defined?(RubyVM::YJIT)), proc: sample.block { nil }, definitions: Sample::DEFINITIONS,
      fixed_regexp: sample.once("a"), plain_regexp: /a/imx, defaulting: Hash.new { nil },
      in_class: Sample::IN_CLASS, in_module: Mixin::IN_MODULE, in_method: sample.in_method,
      in_block: sample.yields { -> {} }, in_lambda: sample.yields(&-> { -> {} }), in_bmethod: sample.in_bmethod,
      in_instance_eval: sample.instance_eval { -> {} }, after_specials: sample.specials(:line),
      after_block_parameter: sample.after_block_parameter { nil }, in_clause: sample.in_clause { break _1 },
      from_method: sample.method(:mixed).to_proc, marked_hash: Hash.ruby2_keywords_hash({}), hash: {},
      instructions: RubyVM::INSTRUCTION_NAMES.size, in_eval: sample.instance_eval("-> {}", __FILE__, __LINE__)
    }.freeze

    class << self
      # The call is a witness too, with its constant, its keywords and its block.
      def attach(words) = Native.attach(words, **ALL) { nil }
    end
  end
  private_constant :Witnesses
end
