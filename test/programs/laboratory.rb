# frozen_string_literal: true

# What `check/rest.rs` of rutile-vm has done to the VM, to see the numbers that attaching cannot.
module Laboratory
  # Its methods are witnesses.
  class Sample
    { tail: true, plain: false }.each do |name, tailcall_optimization|
      source = "class #{self}; def #{name} = callee; end"
      RubyVM::InstructionSequence.compile(source, nil, nil, 1, tailcall_optimization:).eval
    end
    { most_keywords: 31, one_keyword_more: 32 }.each do |name, count|
      class_eval("def #{name}(#{Array.new(count) { "k#{_1}: self" }.join(", ")}) = -> {}", __FILE__, __LINE__)
    end

    def refined = nil
  end

  # It has the refinement.
  module Refiner
    REFINEMENT = refine(Sample) { def refined = 1 }
  end

  class Plain
    LAMBDA = -> {}
  end

  using Refiner

  class Refined
    LAMBDA = -> {}
  end

  class << self
    def witnesses
      sample = Sample.new
      @witnesses = { sample: Sample, module: Refiner, refinement: Refiner::REFINEMENT, in_plain_class: Plain::LAMBDA,
                     in_refined_class: Refined::LAMBDA,
                     most_keywords: sample.most_keywords, one_keyword_more: sample.one_keyword_more }
    end

    # The collector may have a major one in mind.
    def collect_minor
      GC.start(full_mark: false)
      collect_minor if GC.latest_gc_info(:major_by)
    end

    def collect_major = GC.start
    def stress = GC.stress = true
    def relax = GC.stress = false

    def plain_object = Object.new
    def object_with_finalizer = Object.new.tap { ObjectSpace.define_finalizer(it, closure) }
    def object_with_id = Object.new.tap(&:object_id)
    def text = +"text"
    def frozen_text = text.freeze
    def text_with_variable = text.tap { _1.instance_variable_set(:@a, 1) }
    def match_at_third_character = "ééa".match(/a/).tap { it.offset(0) }
    def closure = proc { self }

    def wait_for_a_thread = Thread.new { sleep 0.001 }.join

    def listen(*events) = @points = [TracePoint.new(*events) { nil }.tap(&:enable)]
    def stop_listening = @points.each(&:disable)

    def listen_to_three_methods
      @points = Array.new(3) { TracePoint.new(:call) { nil } }
      @points.zip(%i[stress relax listen]) { |point, name| point.enable(target: method(name)) }
    end

    def warn_of_all_but_performance = Warning.categories.each { Warning[_1] = _1 != :performance }
    def warn_of_performance_too = Warning[:performance] = true

    def redefine(core, name)
      $VERBOSE = nil
      original = core.instance_method(name)
      core.define_method(name) { |*arguments, &block| original.bind_call(self, *arguments, &block) }
    end
  end
end
