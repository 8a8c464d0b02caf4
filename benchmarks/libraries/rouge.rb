# frozen_string_literal: true

# Highlights the code samples of a site as HTML, with rouge 4.5.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "rouge"

made_up = Harness::MadeUp
samples = Array.new(20) do
  name, field, other = Array.new(3) { made_up.noun }
  { "ruby" => <<~RUBY, "javascript" => <<~JAVASCRIPT, "sql" => <<~SQL, "yaml" => <<~YAML }.to_a
    # #{made_up.sentence}
    class #{name.capitalize} < Base
      LIMIT = #{rand(1000)}

      def #{field}(#{other}, strict: false)
        raise ArgumentError, "bad \#{#{other}.inspect}" unless #{other} =~ /\\A[a-z]+\\z/
        @items.select { |item| item[:#{field}] > LIMIT * 0.5 }.map(&:to_s)
      end
    end
  RUBY
    // #{made_up.sentence}
    export async function #{field}(#{other}, { retries = #{rand(10)} } = {}) {
      const response = await fetch(`#{made_up.url}/${#{other}.id}`);
      if (!response.ok) throw new Error("#{made_up.title}");
      return (await response.json()).filter((item) => item.#{name} !== null);
    }
  JAVASCRIPT
    SELECT t.#{field}, COUNT(*) AS total FROM #{name}s t JOIN #{other}s o ON o.id = t.#{other}_id
    WHERE o.state = '#{made_up.noun}' AND t.size > #{rand(100)} GROUP BY 1 ORDER BY total DESC; -- #{made_up.title}
  SQL
    #{name}:
      url: "#{made_up.url}"
      #{field}: [#{rand(10)}, #{rand(100)}]
      steps:
        - name: #{made_up.title}
          enabled: true # #{made_up.title}
  YAML
end.flatten(1)

run_benchmark do
  Harness.check_text(samples.map { |language, source| Rouge.highlight(source, language, "html") }.join, 1_266_073_143)
end
