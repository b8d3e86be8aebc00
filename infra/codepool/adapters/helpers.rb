# frozen_string_literal: true

# The methods beyond core Ruby that Workato's snippets use.

module Tadka
  # A hash whose string keys may also be written as symbols.
  class IndifferentHash < Hash
    def self.convert(value)
      case value
      when Hash then self[value.to_h { |key, field| [convert_key(key), convert(field)] }]
      when Array then value.map { |item| convert(item) }
      else value
      end
    end

    def self.convert_key(key) = key.is_a?(Symbol) ? key.name : key

    %i[\[\] \[\]= store fetch key? has_key? include? member? dig delete assoc].each do |name|
      define_method(name) { |key, *rest, &block| super(IndifferentHash.convert_key(key), *rest, &block) }
    end

    %i[values_at fetch_values slice except].each do |name|
      define_method(name) { |*keys, &block| wrap_hash(super(*keys.map { |key| IndifferentHash.convert_key(key) }, &block)) }
    end

    %i[merge merge! update].each do |name|
      define_method(name) do |*others, &block|
        super(*others.map { |other| other.transform_keys { |key| IndifferentHash.convert_key(key) } }, &block)
      end
    end

    %i[select filter reject compact transform_values].each do |name|
      define_method(name) { |&block| wrap_hash(super(&block)) }
    end

    def to_h = block_given? ? super : self
    def deconstruct_keys(_keys) = symbolize_keys

    private

    def wrap_hash(result) = result.is_a?(Hash) ? IndifferentHash[result] : result
  end

  # The criteria of Array#where, which are those of formulas.
  module Criteria
    KEY = /\A(.+?)\s*(>=|<=|!=|==|=|>|<)?\z/m
    NUMBER = /\A\s*[+-]?\d+(\.\d+)?\s*\z/

    module_function

    def compile(criteria)
      parsed = criteria.map { |key, expected| [*KEY.match(key.to_s).captures, expected] }
      lambda do |record|
        parsed.all? { |path, operator, expected| satisfies?(read_path(record, path), operator, expected) }
      end
    end

    def read_path(record, path)
      return nil unless record.is_a?(Hash)

      [path, path.to_sym].each { |key| return record[key] if record.key?(key) }
      name, rest = path.split('.', 2)
      rest && read_path(read_path(record, name), rest)
    end

    def satisfies?(actual, operator, expected)
      case operator
      when nil, '=', '==' then matches?(actual, expected)
      when '!=' then !matches?(actual, expected)
      else !actual.nil? && coerce(actual, expected).public_send(operator, coerce(expected, actual))
      end
    end

    def matches?(actual, expected)
      case expected
      when Array then expected.any? { |item| matches?(actual, item) }
      when Range then expected.cover?(coerce(actual, expected.begin))
      when Regexp then actual.is_a?(String) && expected.match?(actual)
      else coerce(actual, expected) == coerce(expected, actual)
      end
    end

    # Converts text to the type of other.
    def coerce(value, other)
      return value unless value.is_a?(String)

      case other
      when Numeric then NUMBER.match?(value) ? value.to_d : value
      when Time, DateTime then other.is_a?(Time) ? value.to_time : value.to_time&.to_datetime
      when Date then value.to_date
      else value
      end
    end
  end

  # The receiver of `not` in `where.not(…)`.
  NegatedQuery = Struct.new(:records) do
    def not(criteria) = records.reject(&Criteria.compile(criteria))
  end

  # The object that a snippet calls `workato`.
  module Workato
    module_function

    def parse_json(text) = IndifferentHash.convert(JSON.parse(text, decimal_class: BigDecimal))
    def uuid = SecureRandom.uuid
  end

  # Writes a decimal without an exponent, and in JSON as a number.
  module PlainDecimal
    def to_s(format = 'F') = super
    def to_json(*) = finite? ? to_s : raise(JSON::GeneratorError, "#{self} is not allowed in JSON")
  end
  BigDecimal.prepend(PlainDecimal)

  # Writes a time in JSON as ISO 8601.
  module IsoTime
    def to_json(*) = iso8601(9).sub(/\.?0+(?=Z|[+-]\d\d:\d\d\z)/, '').to_json
  end
  Time.prepend(IsoTime)

  # Returns text, unless its day and its month could be swapped.
  def self.reject_ambiguous_date(text)
    first, second = %r{\A\s*(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b}.match(text)&.captures&.map(&:to_i)
    return text unless first != second && first <= 12 && second <= 12

    raise ArgumentError, "#{text.inspect} could be read in more than one way; use Date.strptime or Time.strptime with its format"
  end
end

# Presence and truth.
class Object
  def blank? = respond_to?(:empty?) ? empty? : !self
  def present? = !blank?
  def presence = blank? ? nil : self
  def is_not_true? = !is_true?

  def is_true?
    case to_s.strip.downcase
    when 'true', 't', 'yes', 'y', '1' then true
    when 'false', 'f', 'no', 'n', '0' then false
    else nil? ? false : raise(ArgumentError, "#{inspect} is neither true nor false")
    end
  end
end

# Conversions of text.
class String
  def blank? = !match?(/[^[:space:]]/)
  def to_date = blank? ? nil : Date.parse(Tadka.reject_ambiguous_date(self))
  def to_time = to_datetime&.to_time&.utc
  def to_datetime = blank? ? nil : DateTime.parse(Tadka.reject_ambiguous_date(self))
  def parse_json = Tadka::Workato.parse_json(self)
  def encode_base64 = [self].pack('m0')
  def decode_base64 = unpack1('m')
end

# Queries over records.
class Array
  def where(criteria = nil) = criteria ? select(&Tadka::Criteria.compile(criteria)) : Tadka::NegatedQuery.new(self)

  def pluck(*paths)
    map do |record|
      values = paths.map { |path| Tadka::Criteria.read_path(record, path.to_s) }
      paths.one? ? values.first : values
    end
  end
end

# Conversions of keys.
class Hash
  def with_indifferent_access = Tadka::IndifferentHash.convert(self)
  def symbolize_keys = transform_keys { |key| key.is_a?(String) ? key.to_sym : key }
  def stringify_keys = transform_keys(&:to_s)
end
